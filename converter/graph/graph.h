#pragma once

#include <functional>

#include "converter/graph/item.h"
#include "converter/graph/node.h"

namespace mote::convert {

struct Options;

struct Origin {
  std::string name;
  std::string op;

  // For tracing: see converter/passes/tracing.h.
  struct Placement {
    Dims dims;
    Ints source_axes;
  };
  std::vector<OriginId> folded;
  std::optional<Placement> placement;
};

// A model input or output. Its tensors are the next `part_count` parameters, or results, of the main block.
struct Port {
  std::string name;
  OnnxType type;
  size_t part_count = 1;
  // Zero unless quantised.
  float scale = 0;
  int32_t zero_point = 0;
};

// As fb::State.
struct StatePair {
  uint32_t output = 0;
  uint32_t input = 0;
  int64_t axis = 0;
  bool keeps_if_empty = false;
};

// Owns every value and node. From construction to destruction it is this thread's active graph, which emit(), the
// functions in converter/builders and those on Dim all work on. Graphs nest.
class Graph {
 public:
  explicit Graph(const Options& options);
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  static Graph& active();

  // A value that no node produces: a model input or a loop variable.
  Value parameter(const ResultType& type);
  // Makes `value` a result of `block`, which keeps it alive.
  static void add_result(Block& block, Value value);
  // Calls `body` with emit() adding to `block`.
  void build_in(Block& block, const std::function<void()>& body);
  // Moves a block's nodes to the end of the current block.
  void append(Block block);

  // Offers every live node, in order and in every block, to `rule`. The rule may emit() nodes, which land in the
  // offered node's place and take its origin, and return values to replace its outputs; or return none to keep it.
  // Nodes that nothing reads any more are dropped. Emitted nodes are not offered. Returns whether anything changed.
  bool rewrite(const std::function<Values(Node&)>& rule);

  // Gives back the memory of large constants that nothing reads. Handles on them become useless.
  void free_unused_constants();

  // Visits every live node, in order, inner blocks first.
  void for_each_node(const std::function<void(Node&)>& visit);

  const Options& options;
  Block main;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<StatePair> state;
  std::vector<std::pair<std::string, std::string>> metadata;
  // Entry 0 stands for no node.
  std::vector<Origin> origins;
  // Given to the nodes that are emitted.
  OriginId origin = 0;

  struct Storage;
  Storage& storage() { return *storage_; }

 private:
  std::unique_ptr<Storage> storage_;
  Graph* enclosing_;
};

// As `node "name" (Op)`.
std::string describe(const Origin& origin);

}  // namespace mote::convert
