// Every released function of tensors, contexts and models.
#include "released/pins.h"

namespace swath::released {
namespace {

TEST(ReleasedCalls, Context) {
  must_link([] {
    made<Context>();
    made<Context>(a<ContextOptions>());
    gives<int>(a<Context>().threads());
    gives<std::string>(a<Context>().isa());
    gives<Context>(default_context());
  });
}

TEST(ReleasedCalls, Tensor) {
  must_link([] {
    gives<int64_t>(size_of(a<DType>()));
    made<Float16>();
    made<Float16>(a<double>());
    made<BFloat16>();
    made<BFloat16>(a<double>());
    made<Dims>();
    made<Dims>(a<std::initializer_list<int64_t>>());
    made<Dims>(a<std::span<const int64_t>>());
    gives<Dims>(Dims::filled(a<int>(), a<int64_t>()));
    gives<int>(a<Dims>().rank());
    gives<int64_t>(a<Dims>().back());
    gives<const int64_t*>(a<Dims>().begin());
    gives<const int64_t*>(a<Dims>().end());
    gives<int64_t*>(writable<Dims>().begin());
    gives<int64_t*>(writable<Dims>().end());
    writable<Dims>().push_back(a<int64_t>());
    gives<int64_t>(a<TensorInfo>().elements());
    gives<int64_t>(a<TensorInfo>().bytes());
    gives<std::string>(to_string(a<Dims>()));
    gives<std::string>(to_string(a<TensorInfo>()));
    made<TensorView>();
    made<TensorView>(a<const void*>(), a<TensorInfo>());
    made<TensorView>(a<const void*>(), a<TensorInfo>(), a<Strides>());
    gives<TensorInfo>(a<TensorView>().info());
    gives<DType>(a<TensorView>().dtype());
    gives<Shape>(a<TensorView>().shape());
    gives<Strides>(a<TensorView>().strides());
    gives<int>(a<TensorView>().rank());
    gives<int64_t>(a<TensorView>().elements());
    gives<bool>(a<TensorView>().is_dense());
    gives<const void*>(a<TensorView>().data());
    writable<TensorView>().reframe(a<Shape>(), a<Strides>());
    writable<TensorView>().reframe(a<Shape>(), a<Strides>(), a<int64_t>());
    made<MutableView>();
    made<MutableView>(a<void*>(), a<TensorInfo>());
    made<MutableView>(a<void*>(), a<TensorInfo>(), a<Strides>());
    gives<void*>(a<MutableView>().data());
    made<Tensor>();
    made<Tensor>(a<TensorInfo>());
    made<Tensor>(a<MutableView>(), a<std::shared_ptr<void>>());
    gives<Tensor>(Tensor::copy_of(a<TensorView>()));
  });
}

TEST(ReleasedCalls, Window) {
  must_link([] {
    made<PerAxis>();
    made<PerAxis>(a<int64_t>());
    made<PerAxis>(a<std::initializer_list<int64_t>>());
    made<PerAxis>(a<Dims>());
    made<Padding>();
    made<Padding>(a<int64_t>());
    made<Padding>(a<std::initializer_list<int64_t>>());
    made<Padding>(a<std::initializer_list<Padding::Pair>>());
    made<Padding>(a<PaddingMode>());
  });
}

TEST(ReleasedCalls, Graph) {
  must_link([] {
    made<Attribute>(a<int>());
    made<Attribute>(a<int64_t>());
    made<Attribute>(a<double>());
    made<Attribute>(a<const char*>());
    made<Attribute>(a<std::string>());
    made<Attribute>(a<std::initializer_list<int64_t>>());
    made<Attribute>(a<std::vector<int64_t>>());
    made<Attribute>(a<std::vector<float>>());
    made<Attribute>(a<Tensor>());
    made<GraphBuilder>();
    made<GraphBuilder>(a<int>());
    made<GraphBuilder>(std::move(writable<GraphBuilder>()));
    gives<std::string>(writable<GraphBuilder>().input(a<std::string>(), a<TensorInfo>()));
    gives<std::string>(writable<GraphBuilder>().constant(a<TensorView>()));
    gives<std::string>(
        writable<GraphBuilder>().add(a<std::string>(), a<std::vector<std::string>>()));
    gives<std::string>(writable<GraphBuilder>().add(a<std::string>(), a<std::vector<std::string>>(),
                                                    a<GraphBuilder::Attributes>()));
    writable<GraphBuilder>().add(a<std::string>(), a<std::vector<std::string>>(),
                                 a<GraphBuilder::Attributes>(), a<std::vector<std::string>>());
    writable<GraphBuilder>().output(a<std::string>(), a<std::string>());
  });
}

TEST(ReleasedCalls, Machine) {
  must_link([] {
    gives<CpuInfo>(cpu_info());
    gives<std::shared_ptr<Scheduler>>(pinned_workers(a<std::vector<int>>()));
    gives<std::vector<KernelTable>>(kernel_tables(a<Context>()));
    gives<MachineLimits>(measure_limits(a<Context>()));
    gives<MachineLimits>(measure_limits(a<Context>(), a<int64_t>()));
    gives<std::string>(version());
  });
}

TEST(ReleasedCalls, Model) {
  must_link([] {
    gives<std::vector<std::string>>(pass_names());
    gives<std::string>(to_string(a<ValueInfo>()));
    gives<Model>(Model::load(a<Context>(), a<std::string>()));
    gives<Model>(Model::load(a<Context>(), a<std::string>(), a<ModelOptions>()));
    gives<Model>(Model::load(a<Context>(), a<std::span<const std::byte>>()));
    gives<Model>(Model::load(a<Context>(), a<std::span<const std::byte>>(), a<ModelOptions>()));
    made<Model>(a<Context>(), a<GraphBuilder>());
    made<Model>(a<Context>(), a<GraphBuilder>(), a<ModelOptions>());
    gives<std::vector<ValueInfo>>(a<Model>().inputs());
    gives<std::vector<ValueInfo>>(a<Model>().outputs());
    gives<Precision>(a<Model>().precision());
    gives<Model::Outputs>(a<Model>().run(a<Model::Inputs>()));
    gives<Model::Outputs>(
        a<Model>().run(a<Model::Inputs>(), a<std::vector<std::string>>(), a<RunOptions>()));
    a<Model>().run(a<Model::Inputs>(), a<NamedViews<MutableView>>());
    a<Model>().run(a<Model::Inputs>(), a<NamedViews<MutableView>>(), a<RunOptions>());
    gives<std::vector<LayerProfile>>(a<Model>().profile(a<Model::Inputs>()));
    gives<ModelSummary>(inspect(a<std::string>()));
    gives<ModelSummary>(inspect(a<std::string>(), a<ModelOptions>()));
    gives<std::map<std::string, int>>(supported_operators());
  });
}

}  // namespace
}  // namespace swath::released
