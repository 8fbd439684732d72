// Chooses which runs of a straight list of nodes go in bands, from estimates of memory and time.
#pragma once

#include <map>
#include <unordered_map>

#include "converter/bands/chain.h"

namespace mote::convert {

using Nodes = std::vector<const Node*>;

class BandChoice {
 public:
  // Nodes [begin, end) in so many bands. With one band, it is one node as it is.
  struct Piece {
    size_t begin = 0;
    size_t end = 0;
    int64_t bands = 1;
    Estimate estimate;
  };
  struct Plan {
    std::vector<Piece> pieces;
    Estimate estimate;
  };

  // `kept` are needed after the last node. Constants and the `weightless` take none of the memory that is being saved.
  BandChoice(Nodes nodes, const Values& kept, const Values& weightless, bool frugal, bool reuses_inputs);
  BandChoice(const BandChoice&) = delete;

  // The cheapest plan whose peak is within `budget`.
  std::optional<Plan> cheapest(uint64_t budget);
  std::deque<Node> nodes_of(const Plan& plan);
  // The tensors that exist whole at its peak.
  Values obstacles(const Plan& plan) const;

 private:
  struct Life {
    Value value;
    uint64_t bytes = 0;
    // It is there from the start of this node, and last read by that.
    size_t first = 0;
    size_t last = 0;
  };

  Life& life_of(Value value);
  // Of the tensors that are there before node `begin`, and needed from node `end` on.
  uint64_t bytes_across(size_t begin, size_t end) const;
  Estimate estimate_whole(size_t at);
  std::optional<BandedChain> chain_of(size_t begin, size_t end);
  // Ways to run the nodes as one chain, cheapest first.
  const std::vector<Piece>& ways(size_t begin, size_t end);

  Nodes nodes_;
  bool frugal_;
  bool reuses_inputs_;
  std::vector<Life> lives_;
  std::unordered_map<const ValueData*, size_t> life_numbers_;
  std::vector<std::optional<RowLayer>> layers_;
  std::vector<Estimate> wholes_;
  std::map<std::pair<size_t, size_t>, std::vector<Piece>> ways_;
  std::map<std::pair<const RowLayer*, int64_t>, uint64_t> scratch_;
};

}  // namespace mote::convert
