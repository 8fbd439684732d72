// A decision that the run makes, such as which rank a tensor has or which branch an If takes. Work that depends on it
// is built once in each of its arms, where it sees plain ranked values.
//
// The arms stay open, outside the graph, so that a run of dependent nodes shares one branch and can be fused. They are
// placed when something outside needs a result. An arm in which a node cannot work is dropped for a check that fails
// the runs that would take it, and a last arm left needs no branch at all.
#pragma once

#include <functional>

#include "converter/graph/item.h"

namespace mote::convert {

class Choice;
struct Stretch;

// An item that may depend on a choice.
struct Varied {
  // Null for an item that does not, which is just `joined`.
  std::shared_ptr<Choice> choice;
  // As each arm has it, and the branch that computes those.
  Items arms;
  std::shared_ptr<Stretch> stretch;
  // As it is outside the arms. Empty until that is asked for.
  Item joined;
};

class Choice : public std::enable_shared_from_this<Choice> {
 public:
  // Which errors rule an arm out. Any other ends the conversion, as does an error in every arm.
  enum class Tolerate : uint8_t { kInvalid, kInvalidOrUnsupported };

  // One bool for each arm, of which exactly one holds. The choice must be used only in the block that has these.
  explicit Choice(Values guards);

  // Calls `body` in each arm that is still possible. It returns equally many items in all, of which any may be empty.
  std::vector<Varied> build(const std::function<Items(size_t arm)>& body,
                            Tolerate tolerate = Tolerate::kInvalidOrUnsupported);
  // Adds the open arms to the graph.
  void place();

  const std::vector<size_t>& possible_arms() const { return possible_; }

 private:
  Values guards_;
  std::vector<size_t> possible_;
  std::shared_ptr<Stretch> open_;
};

std::vector<Varied> unvaried(const Items& items);
// A tensor, of numbers or strings, with an arm for each rank that it may have.
Varied vary_by_rank(const Item& x);
// A tensor with an arm for each value of one of its sizes, which must not be more than the highest rank.
Varied vary_by_size(const Item& x, Dim size);

// For use inside that arm, or anywhere once it is the only one possible.
Item in_arm(Varied& item, size_t arm);
// For use outside the arms.
const Item& joined(Varied& item);
Items joined(std::vector<Varied> items);

bool differs_in_rank(const Varied& item);
// Whether a reader learns more from the item in each arm than from it joined: its rank, or its very elements.
bool is_worth_keeping_apart(const Varied& item);

// Calls `body` on `x` with each rank that it may have, and joins the results.
Item for_each_rank(Value x, const std::function<Item(Value ranked)>& body);

}  // namespace mote::convert
