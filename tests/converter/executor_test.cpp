// The C API's promises about memory, planning, pausing and errors, on graphs built by hand.
#include <gtest/gtest.h>

#include <cstring>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/convert.h"
#include "converter/host/session.h"
#include "converter/passes/passes.h"
#include "converter/write/write.h"
#include "runtime/core/model.h"

namespace mote::convert {
namespace {

using Floats = std::vector<float>;

// A model from a float32 vector of any length.
Bytes model_of(const std::function<Value(Value)>& body, uint64_t most_flat_bytes = kMostFlatWeightBytes) {
  const Options options;
  Graph graph(options);
  graph.origins.push_back({"the node", "Test"});
  graph.origin = 1;
  graph.main.parameters = {graph.parameter({Type::kFloat32, {unknown_dim()}})};
  graph.inputs.push_back({"x", {{}, Type::kFloat32, Type::kUndefined, std::vector<OnnxDim>(1)}});
  Graph::add_result(graph.main, body(graph.main.parameters[0]));
  graph.outputs.push_back({"y", {{}, Type::kFloat32, Type::kUndefined, std::nullopt}});
  simplify_graph(graph);
  choose_kernels(graph);
  return whole_file(write_pieces(graph, most_flat_bytes));
}

Session::Parts input_of(const Floats& x) { return {Array::of({static_cast<int64_t>(x.size())}, x)}; }

Floats floats_of(const Session::Parts& parts) { return {parts[0].view<float>().begin(), parts[0].view<float>().end()}; }

Floats run(Session& session, const Floats& x) { return floats_of(session.run({input_of(x)})[0]); }

std::string failure_of(Session& session, const Floats& x) {
  try {
    run(session, x);
  } catch (const Error& error) {
    return error.what();
  }
  return "no failure";
}

TEST(Segments, WeightsAfterTheFlatbufferAreReadInPlaceAndChecked) {
  const auto body = [](Value x) {
    return concat({x * constant({1025}, Floats(1025, 3)), x + constant({2000}, Floats(2000, 5))}, 0);
  };
  const auto last_constant = [](const Bytes& file) { return *fb::GetModel(file.data())->constants()->rbegin(); };
  const Bytes flat = model_of(body);
  Bytes segmented = model_of(body, 0);
  EXPECT_EQ(last_constant(flat)->offset(), 0);
  EXPECT_EQ(last_constant(segmented)->data(), nullptr);
  EXPECT_EQ(last_constant(segmented)->offset() % 16, 0);

  Floats expected(1025, 6);
  expected.resize(3025, 7);
  for (const Bytes& file : {flat, segmented}) {
    Session session(file);
    EXPECT_EQ(run(session, {2}), expected);
  }
  segmented.pop_back();
  EXPECT_THROW(Session{segmented}, Error);
}

Value total(Value x) { return reduce(Reduction::kSum, x, {0}, false); }

// Doubles the positive elements until their sum reaches 100, and lists the sums. It has every kind of step.
Value doubling_sums(Value x) {
  const Value positive = gather(x, true_positions(greater(x, 0)));
  const Values results = loop(less(total(positive), 100), {positive}, [](const Values& variables) -> Iteration {
    const Value doubled = variables[0] * 2;
    return {less(total(doubled), 100), {doubled}, {total(doubled)}};
  });
  const Value row = unsqueeze(results[1], {0});
  return concat({results[1], reshape(matmul(row, transpose(row, {1, 0})), {1})}, 0);
}

TEST(Executor, EveryArenaThatIsTooSmallIsRefusedAndCanBeGrown) {
  const Bytes file = model_of(doubling_sums);
  const Floats x = {10, -3, 5};
  const Floats expected = {30, 60, 120, 18900};
  mote_options options{};
  options.size = sizeof options;
  options.frugal = true;
  bool sufficed = false;
  for (size_t bytes = 0; !sufficed; bytes += 8) {
    std::vector<std::vector<uint64_t>> regions(1, std::vector<uint64_t>(bytes / 8));
    mote_model* model = nullptr;
    mote_error error;
    const mote_status loaded = mote_load(file.data(), file.size(), &options, regions[0].data(), bytes, &model, &error);
    if (loaded != MOTE_OK) {
      ASSERT_EQ(loaded, MOTE_NEED_MEMORY);
      ASSERT_GT(error.needed_bytes, bytes);
      continue;
    }
    const auto lend_until_done = [&](const std::function<mote_status()>& call) {
      mote_status status = call();
      for (; status == MOTE_NEED_MEMORY; status = call()) {
        mote_add_memory(model, regions.emplace_back(error.needed_bytes / 8).data(), error.needed_bytes);
      }
      return status;
    };
    const int32_t length = 3;
    mote_tensor tensor;
    ASSERT_EQ(lend_until_done([&] { return mote_set_input(model, 0, 0, 1, &length, &tensor, &error); }), MOTE_OK);
    std::memcpy(tensor.data, x.data(), tensor.bytes);
    ASSERT_EQ(lend_until_done([&] { return mote_run(model, &error); }), MOTE_OK) << error.message;
    ASSERT_TRUE(mote_get_output(model, 0, 0, &tensor));
    ASSERT_EQ(Floats(static_cast<float*>(tensor.data), static_cast<float*>(tensor.data) + tensor.dims[0]), expected);
    sufficed = regions.size() == 1;
  }
}

TEST(Executor, ARepeatedRunNeitherPlansNorAllocates) {
  Session session(model_of([](Value x) { return softmax(reshape(x, {2, size_along(x, 0) / 2}), 1) + 1; }));
  run(session, {1, 2, 3, 4});
  const uint64_t clock = session.model()->clock;
  const size_t memory = mote_memory_used(session.model());
  // Planning again would overwrite this.
  session.model()->steps[session.model()->step_count - 1].needs.multiply_adds = 12345;
  EXPECT_EQ(run(session, {5, 5, 7, 7}), (Floats{1.5, 1.5, 1.5, 1.5}));
  EXPECT_EQ(session.model()->clock, clock);
  EXPECT_EQ(mote_memory_used(session.model()), memory);
  EXPECT_EQ(session.model()->steps[session.model()->step_count - 1].needs.multiply_adds, 12345U);
}

TEST(Executor, FollowsShapesThatGrowShrinkAndDependOnData) {
  Session session(model_of(doubling_sums));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(run(session, {30, 30}), (Floats{120, 14400}));
    EXPECT_EQ(run(session, {-30, 30}), (Floats{60, 120, 18000}));
    EXPECT_EQ(run(session, Floats(5000, 1)), (Floats{0}));
    EXPECT_EQ(run(session, {50}), (Floats{100, 10000}));
  }
}

TEST(Executor, StopsAnEndlessLoopAndStaysUsable) {
  mote_options options{};
  options.size = sizeof options;
  options.max_loop_iterations = 3;
  Session session(model_of(doubling_sums), &options);
  EXPECT_EQ(failure_of(session, {}), "node \"the node\" (Test): loops ran beyond the limit of 3 iterations");
  EXPECT_EQ(run(session, {15}), (Floats{30, 60, 120, 18900}));
}

TEST(Executor, StaysUsableAfterAShapeError) {
  Session session(model_of([](Value x) { return reshape(exp(x * 0), {2, -1}) * 3; }));
  EXPECT_EQ(run(session, {1, 2}), (Floats{3, 3}));
  EXPECT_EQ(failure_of(session, {1, 2, 3}), "node \"the node\" (Test): shape [3] cannot become [2, -1]");
  EXPECT_THROW(session.output(0), Error);
  EXPECT_EQ(failure_of(session, {1, 2, 3}), "node \"the node\" (Test): shape [3] cannot become [2, -1]");
  EXPECT_EQ(run(session, {1, 2}), (Floats{3, 3}));
}

TEST(Executor, PausesAfterEachStepAndStartsAfreshWhenCancelled) {
  Session session(model_of(doubling_sums));
  session.set_input(0, input_of({15}));
  int steps = 1;
  while (!session.advance(1)) ++steps;
  for (int cancelled_after = 0; cancelled_after < steps; ++cancelled_after) {
    ASSERT_FALSE(session.advance(cancelled_after));
    mote_cancel(session.model());
    ASSERT_FALSE(session.advance(steps - 1));
    ASSERT_TRUE(session.advance(1));
    ASSERT_EQ(floats_of(session.output(0)), (Floats{30, 60, 120, 18900}));
  }
}

TEST(Executor, SwapsLoopVariablesWithoutLosingOne) {
  Session session(model_of([](Value x) {
    const Values initial = {x, concat({x, x}, 0) * 10, scalar(Type::kInt64, 0)};
    const Values results = loop(scalar(Type::kBool, 1), initial, [](const Values& variables) -> Iteration {
      return {less(variables[2], 2), {variables[1], variables[0], variables[2] + 1}, {}};
    });
    return concat({results[0], results[1]}, 0);
  }));
  EXPECT_EQ(run(session, {1}), (Floats{10, 10, 1}));
}

TEST(Executor, FeedsAGrowingOutputBack) {
  Session session(model_of([](Value x) { return concat({x, reshape(total(x), {1})}, 0); }));
  run(session, {1});
  for (int round = 0; round < 4; ++round) {
    mote_error error;
    while (session.must_repeat(mote_feed_back(session.model(), 0, 0, &error), error)) continue;
    ASSERT_TRUE(session.advance());
  }
  EXPECT_EQ(floats_of(session.output(0)), (Floats{1, 1, 2, 4, 8, 16}));
}

TEST(Executor, NamesAnInputThatWasNotGiven) {
  const Session session(model_of([](Value x) { return x + 1; }));
  mote_error error;
  EXPECT_EQ(mote_run(session.model(), &error), MOTE_INVALID_INPUT);
  EXPECT_STREQ(error.message, "input \"x\" was not given");
}

// Loads the model after `change` has been made to it.
std::string refusal_after(const std::function<void(fb::ModelT&)>& change) {
  const std::unique_ptr<fb::ModelT> model =
      fb::UnPackModel(model_of([](Value x) { return exp(x) * reduce(Reduction::kSum, x, {0}); }).data());
  change(*model);
  // Repacked parameters would lose their alignment, and loading does not read them.
  for (const auto& step : model->steps) step->params.clear();
  flatbuffers::FlatBufferBuilder builder;
  fb::FinishModelBuffer(builder, fb::CreateModel(builder, model.get()));
  try {
    const Session session({builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()});
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Loader, RefusesFilesWhoseMeaningIsWrong) {
  const std::pair<const char*, std::function<void(fb::ModelT&)>> cases[] = {
      {"accepted", [](fb::ModelT&) {}},
      {"upgrade mote", [](fb::ModelT& model) { ++model.version; }},
      {"lacks the kernels marmalade", [](fb::ModelT& model) { model.slots[0] = "marmalade"; }},
      {"in step 0", [](fb::ModelT& model) { model.steps[0]->kernel = 99; }},
      {"in step 0", [](fb::ModelT& model) { model.steps[0]->inputs[0] = 99; }},
      {"in step 0", [](fb::ModelT& model) { model.steps[0]->inputs = model.steps[1]->outputs; }},
      {"in step 0", [](fb::ModelT& model) { model.steps[0]->outputs = model.inputs[0]->tensors; }},
      {"in step 0", [](fb::ModelT& model) { model.steps[0]->early = true; }},
      {"in step 1", [](fb::ModelT& model) { model.steps[1]->outputs = model.steps[0]->outputs; }},
      {"in step 1", [](fb::ModelT& model) { model.steps[1]->control = fb::Control::Jump, model.steps[1]->target = 9; }},
      {"in tensor 0", [](fb::ModelT& model) { model.variables[0] = fb::Type::String; }},
      {"in input 0", [](fb::ModelT& model) { model.inputs[0]->type = fb::Type::Float64; }},
      {"in output 0", [](fb::ModelT& model) { model.outputs[0]->tensors = {-1}; }},
  };
  for (const auto& [expected, change] : cases) {
    const std::string said = refusal_after(change);
    EXPECT_NE(said.find(expected), std::string::npos) << said << "; expected " << expected;
  }
}

}  // namespace
}  // namespace mote::convert
