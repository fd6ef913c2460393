// The swath command's flags. It exits with 0 on success, 1 on failure and 2 on a wrong flag.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <sstream>

#include "commands.h"
#include "io/console.h"
#include "io/file.h"
#include "swath/machine.h"

namespace swath::cli {
namespace {

// Unlike CLI::Range, this refuses NaN.
CLI::Validator between(double low, double high) {
  const auto objection = [=](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return value >= low && value <= high ? ""
                                         : text + formatted(" is not from %g to %g", low, high);
  };
  return {objection, ""};
}

CLI::Validator positive() { return between(1, 1e18); }

CLI::Option* one_of(CLI::Option* option, const std::vector<std::string>& names) {
  return option->type_name(joined(names, "|"))->check(CLI::IsMember(names).description(""));
}

// An option whose value is one of an enum's names. `target` is the enum, or an optional one.
template <NamedEnum Enum, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const std::string& help, size_t count = names_of(Enum{}).values.size()) {
  const auto names = names_of(Enum{}).values;
  const auto store = [&target](const std::string& text) { target = parse<Enum>(text); };
  CLI::Option* option = app.add_option_function<std::string>(flag, store, help);
  if constexpr (std::is_same_v<Target, Enum>) option->default_str(std::string(to_string(target)));
  return one_of(option, {names.begin(), names.begin() + count});
}

// Numbers with commas between, so that the list cannot swallow the file names after it.
template <class T>
CLI::Option* add_list(CLI::App& app, const std::string& flag, std::vector<T>& target,
                      const std::string& form, const std::string& help) {
  return app.add_option(flag, target, help)
      ->type_name(form)
      ->delimiter(',')
      ->allow_extra_args(false);
}

CLI::Option* add_repeated(CLI::App& app, const std::string& flag, std::vector<std::string>& target,
                          const std::string& form, const std::string& help) {
  return app.add_option(flag, target, help)->type_name(form)->allow_extra_args(false);
}

void add_max_pixels(CLI::App& app, int64_t& target) {
  app.add_option("--max-pixels", target, "Refuse larger images")
      ->check(positive())
      ->capture_default_str();
}

void add_model(CLI::App& app, ModelArguments& model) {
  app.add_option("MODEL", model.path, "An ONNX file")->required()->type_name("");
  CLI::App& group = *app.add_option_group("Model");
  ModelOptions& options = model.options;
  group.add_option("--device", model.device, "cpu, opencl, or opencl:1 and so on")
      ->type_name("NAME")
      ->capture_default_str();
  group
      .add_option("--cache-folder", model.device_options.cache_folder,
                  "Keep an OpenCL device's programs and tunings here")
      ->type_name("PATH");
  group.add_flag("--tune", model.device_options.tune, "Time an OpenCL device's work-group sizes");
  add_choice<Precision>(group, "--precision", options.precision, "The type for matrix work");
  group.add_flag("--low-memory", options.low_memory, "Leave out methods with larger weights");
  add_repeated(group, "--disable-pass", options.disabled_passes, "NAME",
               "Leave out a rewrite: " + joined(pass_names()));
  group.add_option("--max-tensor-bytes", options.limits.tensor_bytes, "Refuse larger tensors")
      ->check(positive())
      ->capture_default_str();
  group.add_option("--max-loop-trips", options.limits.loop_trips, "Stop longer loops")
      ->check(positive())
      ->capture_default_str();
  group
      .add_option("--max-run-bytes", options.limits.run_bytes, "Stop a run that needs more memory")
      ->check(positive());
  group.add_option("--max-run-seconds", options.limits.run_seconds, "Stop a run that takes longer")
      ->check(between(1e-9, 1e18));
}

void add_image(CLI::App& app, ImageArguments& image) {
  add_list(app, "--size", image.size, "H,W", "By default the model's, or else the image's")
      ->check(positive());
  add_choice<Layout>(app, "--layout", image.layout, "By default, told from the model's shape");
  add_choice<Fit>(app, "--fit", image.fit, "What to do when the proportions differ");
  app.add_option("--crop-fraction", image.crop_fraction,
                 "The part of the short side to keep; 0.875 resizes to 256 for 224")
      ->capture_default_str();
  add_choice<Interpolation>(app, "--interpolation", image.interpolation, "For resizing");
  app.add_flag("--no-antialias", image.no_antialias, "Resize as OpenCV does, not as Pillow does");
  app.add_flag("--bgr", image.bgr, "Give the model blue first; lists below follow that order");
  add_list(app, "--scale", image.scale, "X", "Levels become (x * scale - mean) / std; 1/255");
  add_list(app, "--mean", image.mean, "X[,X,X]", "By default ImageNet's");
  add_list(app, "--std", image.std, "X[,X,X]", "By default ImageNet's");
  add_max_pixels(app, image.max_pixels);
}

void add_run(CLI::App& app, RunArguments& run) {
  add_model(app, run.model);
  app.add_option("INPUT", run.inputs,
                 "JPEG, PNG or .npy files, or folders of them. For a model with several inputs, "
                 "one file for each, in order or as NAME=FILE")
      ->type_name("");
  add_image(*app.add_option_group("Images in"), run.image);

  CLI::App& results = *app.add_option_group("Results");
  results.add_option("--top", run.top, "How many classes to show; 5")->check(positive());
  results.add_option("--labels", run.labels, "One a line, or JSON; by default MODEL.labels.txt")
      ->type_name("FILE");
  results.add_flag("--softmax", run.softmax, "Turn the scores into probabilities");
  add_repeated(results, "--tensor", run.tensors, "NAME", "Take this output, or any other tensor");
  results.add_option("-o,--output", run.output, "A .npy, .png or .jpg file, or a folder")
      ->type_name("PATH");
  one_of(results.add_option("--format", run.format, "For a folder, a device or a pipe"),
         {"npy", "png", "jpg"})
      ->capture_default_str();
  add_list(results, "--range", run.range, "LOW,HIGH", "Black and white in a float image; 0,1");
}

void add_bench(CLI::App& app, BenchArguments& bench) {
  add_model(app, bench.model);
  app.add_option("INPUT", bench.inputs, "Files, as for run. Inputs not given are made up")
      ->type_name("");
  add_repeated(app, "--shape", bench.shapes, "[NAME=]N,N...", "The shape of a made-up input");
  CLI::Option* seconds = app.add_option("--seconds", bench.seconds, "How long to time for")
                             ->check(between(0, 3600))
                             ->capture_default_str();
  app.add_option("--runs", bench.runs, "Or how many runs")->check(positive())->excludes(seconds);
  app.add_option("--trace", bench.trace, "Write one run for ui.perfetto.dev")->type_name("FILE");
}

void add_remap(CLI::App& app, RemapArguments& remap) {
  app.add_option("IMAGE", remap.image, "A JPEG, PNG or .npy file")->required()->type_name("");
  app.add_option("-o,--output", remap.output, "A .png, .jpg or .npy file")
      ->required()
      ->type_name("FILE");
  add_choice<Interpolation>(app, "--interpolation", remap.options.interpolation, "",
                            static_cast<size_t>(Interpolation::kCubic) + 1);
  add_choice<Border>(app, "--border", remap.options.border, "What lies beyond the image");
  add_list(app, "--fill", remap.options.fill.values, "X[,X...]", "A constant border's colour; 0");
  add_max_pixels(app, remap.max_pixels);

  CLI::App& maps = *app.add_option_group("Maps", "Each output pixel's place in the image");
  CLI::Option* map_x = maps.add_option("--map-x", remap.map_x, "Its column")->type_name("X.npy");
  CLI::Option* map_y = maps.add_option("--map-y", remap.map_y, "Its row")->type_name("Y.npy");
  map_x->needs(map_y);
  map_y->needs(map_x);

  CLI::App& lens = *app.add_option_group("Lens", "Or a distortion to remove, in OpenCV's terms");
  add_list(lens, "--distortion", remap.distortion, "K1,...",
           "k1,k2,p1,p2,k3 and so on; for a fisheye, k1 to k4");
  add_list(lens, "--camera", remap.camera, "FX,FY,CX,CY",
           "In pixels; by default the long side and the centre");
  add_choice<LensModel>(lens, "--model", remap.model, "");
  lens.add_option("--zoom", remap.zoom, "Below 1 keeps more of the corners")
      ->check(between(0.001, 1000))
      ->capture_default_str();
  lens.excludes(map_x);
}

int dispatch(int argc, char** argv) {
  CLI::App app("Neural networks and images on Arm and x86 CPUs.", "swath");
  app.set_version_flag("--version", "swath " + version());
  app.require_subcommand(0, 1);

  bool json = false;
  ContextOptions context;
  const auto add_command = [&](const char* name, const char* help,
                               std::function<void()> action) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help);
    command.final_callback(std::move(action));
    command.add_flag("--json", json, "Print JSON, one object a line");
    auto* threads =
        command.add_option("--threads", context.threads, "By default, one for each core");
    auto* isa = command.add_option("--isa", context.isa, "The highest tier to use, such as avx2");
    // Only the command that was named reads the environment. The others would overwrite its flags.
    command.preparse_callback([=](size_t) {
      threads->envname("SWATH_THREADS");
      isa->envname("SWATH_ISA");
    });
    return command;
  };

  RunArguments run;
  BenchArguments bench;
  ModelArguments model;
  RemapArguments remap;
  add_run(add_command("run", "Run a model on images or arrays",
                      [&] { run_command(Context(context), run, json); }),
          run);
  add_bench(add_command("bench", "Time a model, and each of its layers",
                        [&] { bench_command(Context(context), bench, json); }),
            bench);
  add_model(
      add_command("inspect", "Show a model's inputs, outputs and operators, and what cannot run",
                  [&] { inspect_command(model, json); }),
      model);
  add_command("kernels", "Show this CPU's features and each family's kernels",
              [&] { kernels_command(Context(context), json); });
  add_remap(add_command("remap", "Resample an image by maps, or remove a lens's distortion",
                        [&] { remap_command(Context(context), remap, json); }),
            remap);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream answer;
    if (app.exit(error, answer, std::cerr) != 0) return 2;
    // The help or the version, through `print`, which notices a full disk.
    print(answer.view().substr(0, answer.view().find_last_not_of('\n') + 1));
    return 0;
  }
  if (!app.get_subcommands().empty()) return 0;
  note(app.help());
  return 2;
}

}  // namespace
}  // namespace swath::cli

int main(int argc, char** argv) {
  try {
    return swath::cli::dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    swath::cli::note("swath: out of memory");
  } catch (const std::filesystem::filesystem_error& error) {
    swath::cli::note("swath: " + swath::cli::name_of(error.path1()) + ": " +
                     error.code().message());
  } catch (const std::exception& error) {
    swath::cli::note(std::string("swath: ") + error.what());
  }
  return 1;
}
