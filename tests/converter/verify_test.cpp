// The graph verifier finds what a faulty pass would leave.
#include <gtest/gtest.h>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/convert.h"
#include "converter/graph/inspect.h"

namespace mote::convert {
namespace {

class Verifier : public testing::Test {
 protected:
  Verifier() {
    graph.main.parameters = {graph.parameter({Type::kFloat32, {2, 3}}), graph.parameter({Type::kBool, {}})};
    first = exp(graph.main.parameters[0]);
    second = sqrt(first);
    const auto inside = [&] { return Values{inner = log(second)}; };
    Graph::add_result(graph.main, branch(graph.main.parameters[1], inside, [&] { return Values{second}; })[0]);
    graph.free_unused_constants();
  }

  bool finds(const std::string& fault) const {
    try {
      verify_graph(graph, "faulty");
    } catch (const std::logic_error& error) {
      const std::string message = error.what();
      return message.find("\"faulty\"") != std::string::npos && message.find(fault) != std::string::npos;
    }
    return false;
  }

  Options options;
  Graph graph{options};
  Value first, second, inner;
};

TEST_F(Verifier, AcceptsASoundGraph) { EXPECT_FALSE(finds("")); }

TEST_F(Verifier, FindsNodesOutOfOrder) {
  std::swap(graph.main.nodes[0], graph.main.nodes[1]);
  EXPECT_TRUE(finds("not computed before"));
}

TEST_F(Verifier, FindsAValueThatLeavesItsBlock) {
  graph.main.results.push_back(inner);
  EXPECT_TRUE(finds("not computed before"));
}

TEST_F(Verifier, FindsANodeListedTwice) {
  graph.main.nodes.push_back(first->producer);
  EXPECT_TRUE(finds("runs twice"));
}

TEST_F(Verifier, FindsMiscountedUses) {
  ++first->uses;
  EXPECT_TRUE(finds("miscounted"));
}

TEST_F(Verifier, FindsAWrongShape) {
  first->dims = {3, 2};
  EXPECT_TRUE(finds("other shapes"));
}

TEST_F(Verifier, FindsAWrongRegister) {
  first->producer->program[0].operands = {1};
  EXPECT_TRUE(finds("register"));
}

}  // namespace
}  // namespace mote::convert
