// State through the C API, in an arena that is lent a little at a time.
#include "converter/passes/state.h"

#include <gtest/gtest.h>

#include <random>

#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/convert.h"
#include "converter/host/session.h"
#include "converter/passes/passes.h"
#include "converter/write/write.h"

namespace mote::convert {
namespace {

using Floats = std::vector<float>;

enum Input : uint8_t { kX, kPast, kAt };
enum Output : uint8_t { kSum, kPresent };

// present = past and x, each of two rows, joined. The run fails at its end unless `at` is a row.
Bytes cache_model(AutoState state) {
  const Options options = {.auto_state = state};
  Graph graph(options);
  const auto rows = [](const char* length) {
    return OnnxType{{}, Type::kFloat32, Type::kUndefined, std::vector<OnnxDim>{{2, ""}, {-1, length}}};
  };
  const Value x = graph.parameter({Type::kFloat32, {2, unknown_dim()}});
  const Value past = graph.parameter({Type::kFloat32, {2, unknown_dim()}});
  const Value at = graph.parameter({Type::kInt64, {}});
  graph.main.parameters = {x, past, at};
  graph.inputs = {{"x", rows("new")}, {"past", rows("seen")}, {"at", {{}, Type::kInt64}}};
  const Value present = concat({past, x}, 1);
  Graph::add_result(graph.main, gather(reduce(Reduction::kSum, present, {1}, false), at));
  Graph::add_result(graph.main, present);
  graph.outputs = {{"sum", {{}, Type::kFloat32}}, {"present", rows("all")}};
  keep_state(graph);
  simplify_graph(graph);
  choose_kernels(graph);
  return write_model(graph);
}

// The numbers, and then their negatives.
Array two_rows(Floats row) {
  const auto length = std::ssize(row);
  for (int64_t at = 0; at < length; ++at) row.push_back(-row[static_cast<size_t>(at)]);
  return Array::of({2, length}, row);
}

void give(Session& session, const Floats& x, int64_t at) {
  session.set_input(kX, {two_rows(x)});
  session.set_input(kAt, {Array::of<int64_t>({}, {at})});
}

// Does random things to a model, and to a list that stands for its state.
void exercise(Session& session) {
  std::minstd_rand random(1);
  const auto numbers = [&](size_t most) {
    Floats row(random() % (most + 1));
    for (float& value : row) value = static_cast<float>(random() % 100);
    return row;
  };
  Floats state;
  for (int round = 0; round < 500; ++round) {
    if (random() % 20 == 0) mote_release_memory(session.model());
    if (random() % 60 == 0) {
      mote_reset(session.model());
      state.clear();
    }
    Floats next = state;
    if (random() % 8 == 0) session.set_input(kPast, {two_rows(next = numbers(50))});
    const Floats x = numbers(5);
    next.insert(next.end(), x.begin(), x.end());
    const auto fate = random() % 6;
    give(session, x, fate == 0 ? 2 : 0);
    if (fate == 0) {
      ASSERT_THROW(session.advance(), Error);
    } else if (fate == 1) {
      ASSERT_FALSE(session.advance(2));
      mote_cancel(session.model());
    } else {
      ASSERT_TRUE(session.advance());
      const Array present = session.output(kPresent)[0];
      ASSERT_EQ(present.dims, two_rows(next).dims) << round;
      ASSERT_EQ(*present.bytes, *two_rows(next).bytes) << round;
      state = next;
    }
  }
}

TEST(State, FollowsAListWhenItGrowsInPlace) {
  Session session(cache_model(AutoState::kRequired));
  exercise(session);
}

TEST(State, FollowsAListWhenItIsPairedAfterLoading) {
  Session session(cache_model(AutoState::kOff));
  mote_error error;
  while (session.must_repeat(mote_keep_state(session.model(), kPresent, kPast, &error), error)) continue;
  exercise(session);
}

TEST(State, RefusesWhatWouldMisreadACache) {
  Session session(cache_model(AutoState::kRequired));
  give(session, {1, 2}, 0);
  ASSERT_TRUE(session.advance());
  mote_tensor tensor;
  EXPECT_TRUE(mote_get_output(session.model(), kSum, 0, &tensor));
  EXPECT_FALSE(mote_get_output(session.model(), kPresent, 0, &tensor));
  EXPECT_EQ(mote_feed_back(session.model(), kPresent, kX, nullptr), MOTE_INVALID_INPUT);
  for (const auto& [output, input] : {std::pair<uint32_t, uint32_t>{kSum, kPast}, {kSum, kAt}, {2, kX}, {kSum, 3}}) {
    EXPECT_EQ(mote_keep_state(session.model(), output, input, nullptr), MOTE_INVALID_INPUT);
  }
}

}  // namespace
}  // namespace mote::convert
