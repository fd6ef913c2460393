// With CMake's SWATH_MODELS off, this takes the place of the rest of graph/, and of onnx/. Programs
// still link, and learn the reason when they ask for a model.
#include "base/check.h"
#include "graph/graph.h"
#include "swath/model.h"

namespace swath {
namespace {

[[noreturn]] void refuse() {
  fail("this build of Swath leaves out the model runtime (SWATH_MODELS)");
}

}  // namespace

GraphBuilder::GraphBuilder(int opset) : opset_(opset) { refuse(); }
GraphBuilder::GraphBuilder(GraphBuilder&&) noexcept = default;
GraphBuilder& GraphBuilder::operator=(GraphBuilder&&) noexcept = default;
GraphBuilder::~GraphBuilder() = default;
std::string GraphBuilder::input(const std::string&, const TensorInfo&) { refuse(); }
std::string GraphBuilder::constant(const TensorView&) { refuse(); }
std::string GraphBuilder::add(const std::string&, const std::vector<std::string>&,
                              const Attributes&) {
  refuse();
}
void GraphBuilder::add(const std::string&, const std::vector<std::string>&, const Attributes&,
                       const std::vector<std::string>&) {
  refuse();
}
void GraphBuilder::output(const std::string&, const std::string&) { refuse(); }

Model::Model(const Context&, const GraphBuilder&, const ModelOptions&) { refuse(); }
Model Model::load(const Context&, const std::string&, const ModelOptions&) { refuse(); }
Model Model::load(const Context&, std::span<const std::byte>, const ModelOptions&) { refuse(); }
const std::vector<ValueInfo>& Model::inputs() const { refuse(); }
const std::vector<ValueInfo>& Model::outputs() const { refuse(); }
Precision Model::precision() const { refuse(); }
const Device& Model::device() const { refuse(); }
const std::map<std::string, std::string>& Model::metadata() const { refuse(); }
Model::Outputs Model::run(Inputs, const std::vector<std::string>&, const RunOptions&) const {
  refuse();
}
Model::AnyValues Model::run_any(AnyValues, const std::vector<std::string>&,
                                const RunOptions&) const {
  refuse();
}
void Model::run(Inputs, NamedViews<MutableView>, const RunOptions&) const { refuse(); }
void Model::run_on_device(const DeviceTensors&, DeviceTensors&, const RunOptions&) const {
  refuse();
}
std::vector<LayerProfile> Model::profile(Inputs, const RunOptions&) const { refuse(); }
Session Model::session(const SessionOptions&) const { refuse(); }

class Session::State {};
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;
const std::vector<ValueInfo>& Session::inputs() const { refuse(); }
const std::vector<ValueInfo>& Session::outputs() const { refuse(); }
int64_t Session::length() const { refuse(); }
Model::Outputs Session::run(Model::Inputs, const RunOptions&) { refuse(); }
void Session::run(Model::Inputs, NamedViews<MutableView>, const RunOptions&) { refuse(); }
std::vector<LayerProfile> Session::profile(Model::Inputs, const RunOptions&) { refuse(); }
void Session::reset() { refuse(); }

TensorInfo ValueInfo::tensor_info(const Dims&) const { refuse(); }

ModelSummary inspect(const std::string&, const ModelOptions&) { refuse(); }
std::string to_string(const ValueInfo&) { refuse(); }
std::vector<std::string> pass_names() { return {}; }
std::map<std::string, int> supported_operators() { return {}; }

}  // namespace swath
