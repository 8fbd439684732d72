#include "converter/builders/choice.h"

#include <algorithm>
#include <exception>
#include <numeric>
#include <utility>

#include "converter/builders/axes.h"
#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/ranks.h"
#include "converter/graph/graph.h"
#include "converter/graph/symbols.h"
#include "runtime/core/tensor.h"

namespace mote::convert {

// One branch of a choice. A choice that is needed again after its arms were placed gets another.
struct Stretch {
  // By arm, while it is open.
  std::vector<Block> blocks;
  // Once it is placed: the arms that it has, and its node unless that is only one.
  std::vector<size_t> arms;
  Node* node = nullptr;
};

namespace {

struct Failure {
  size_t arm;
  std::string message;
  bool is_unsupported;
  std::exception_ptr error;
};

// An arm that mote cannot run is at least valid, and a fault that has nothing to do with the choice shows in several.
const Failure& most_telling(const std::vector<Failure>& failures) {
  return *std::ranges::max_element(failures, {}, [&](const Failure& failure) {
    return std::pair(failure.is_unsupported, std::ranges::count(failures, failure.message, &Failure::message));
  });
}

bool is_plain(const Item& item) { return item && item.containers.empty(); }

// Gives the placed arms one more result.
Item carry_out(const Varied& item) {
  const Stretch& stretch = *item.stretch;
  if (stretch.node == nullptr) return item.arms[stretch.arms[0]];
  Items arms;
  for (const size_t arm : stretch.arms) arms.push_back(item.arms[arm]);
  Item result = arms[0];
  for (const Item& arm : arms) generalise(result, arm);
  for (Item& arm : arms) generalise(arm, result);
  for (size_t part = 0; part < result.parts.size(); ++part) {
    Values values;
    for (const Item& arm : arms) values.push_back(arm.parts[part]);
    const bool all_same = std::ranges::count(values, values[0]) == std::ssize(values);
    result.parts[part] = all_same ? values[0] : add_branch_result(*stretch.node, values);
  }
  return result;
}

// Where the int64 `selector` is one of `cases`, x has the shape that goes with it.
Varied vary(const Item& x, Value selector, const Ints& cases, const Shapes& shapes) {
  Varied result{.joined = x};
  Values guards;
  for (size_t arm = 0; arm < cases.size(); ++arm) {
    guards.push_back(equal(selector, static_cast<double>(cases[arm])));
    // Only its shape is used, to narrow the tensor by.
    result.arms.emplace_back(x).parts[0] = Graph::active().parameter({x.parts[0].type(), shapes[arm]});
  }
  result.choice = std::make_shared<Choice>(std::move(guards));
  return result;
}

}  // namespace

Choice::Choice(Values guards) : guards_(std::move(guards)), possible_(guards_.size()) {
  std::iota(possible_.begin(), possible_.end(), 0);
}

std::vector<Varied> Choice::build(const std::function<Items(size_t arm)>& body, Tolerate tolerate) {
  Graph& graph = Graph::active();
  if (!open_) open_ = std::make_shared<Stretch>(Stretch{.blocks = std::vector<Block>(guards_.size())});
  const OriginId origin = graph.origin;
  std::vector<Items> built(guards_.size());
  std::vector<Failure> failures;
  for (const size_t arm : possible_) {
    try {
      graph.build_in(open_->blocks[arm], [&] { built[arm] = body(arm); });
    } catch (const UnknownRank&) {
      throw;
    } catch (const Error& error) {
      const bool excused = error.code() == ErrorCode::kUnsupported && tolerate == Tolerate::kInvalidOrUnsupported;
      if (error.code() != ErrorCode::kInvalidModel && !excused) throw;
      failures.push_back({arm, error.what(), excused, std::current_exception()});
    }
    graph.origin = origin;
  }
  if (failures.size() == possible_.size()) std::rethrow_exception(most_telling(failures).error);
  for (const Failure& failure : failures) {
    require(guards_.size() == 2 ? guards_[1 - failure.arm] : ~guards_[failure.arm], failure.message);
    std::erase(possible_, failure.arm);
  }

  std::vector<Varied> results(built[possible_[0]].size(), {shared_from_this(), Items(guards_.size()), open_, {}});
  for (const size_t arm : possible_) {
    if (built[arm].size() != results.size())
      invalid("one branch gives ", results.size(), " outputs and another ", built[arm].size());
    for (size_t index = 0; index < results.size(); ++index) results[index].arms[arm] = built[arm][index];
  }
  for (Varied& result : results) {
    if (!result.arms[possible_[0]]) result = {};
  }
  if (possible_.size() == 1) place();
  return results;
}

void Choice::place() {
  const std::shared_ptr<Stretch> stretch = std::exchange(open_, nullptr);
  if (!stretch) return;
  stretch->arms = possible_;
  Values conditions;
  std::vector<Block> blocks;
  for (const size_t arm : possible_) {
    if (arm != possible_.back()) conditions.push_back(guards_[arm]);
    blocks.push_back(std::move(stretch->blocks[arm]));
  }
  if (conditions.empty()) return Graph::active().append(std::move(blocks[0]));
  stretch->node = &open_branch(conditions, std::move(blocks));
}

std::vector<Varied> unvaried(const Items& items) {
  std::vector<Varied> results;
  results.reserve(items.size());
  for (const Item& item : items) results.push_back({.joined = item});
  return results;
}

Varied vary_by_rank(const Item& x) {
  const Shapes shapes = possible_shapes(x.parts[0]);
  Ints ranks;
  for (const Dims& dims : shapes) ranks.push_back(std::ssize(dims));
  return vary(x, rank_of(x.parts[0]), ranks, shapes);
}

Varied vary_by_size(const Item& x, Dim size) {
  const Dims& dims = x.parts[0].dims();
  const Value actual = size_along(x.parts[0], std::ranges::find(dims, size) - dims.begin());
  require(less_equal(actual, kMaxRank), text_of("an operand lists more axes than the limit of ", kMaxRank));
  const Ints sizes = axis_range(0, kMaxRank + 1);
  Shapes shapes;
  for (const int64_t known : sizes) std::ranges::replace(shapes.emplace_back(dims), size, known);
  return vary(x, actual, sizes, shapes);
}

Item in_arm(Varied& item, size_t arm) {
  const Item& own = item.arms[arm];
  const bool is_in_reach = item.stretch && item.stretch->node == nullptr;
  if (is_in_reach || (own.is_tensor() && own.parts[0].is_constant())) return own;
  if (!item.joined) item.joined = carry_out(item);
  Item narrowed = item.joined;
  if (is_plain(narrowed)) narrowed.parts[0] = narrow(narrowed.parts[0], own.parts[0]);
  return narrowed;
}

const Item& joined(Varied& item) {
  if (item.joined || !item.choice) return item.joined;
  if (item.stretch->arms.empty()) item.choice->place();
  return item.joined = carry_out(item);
}

Items joined(std::vector<Varied> items) {
  Items results;
  results.reserve(items.size());
  for (Varied& item : items) results.push_back(joined(item));
  return results;
}

bool differs_in_rank(const Varied& item) {
  if (!item.choice) return false;
  Shapes shapes;
  for (const size_t arm : item.choice->possible_arms()) {
    if (!is_plain(item.arms[arm]) || !item.arms[arm].parts[0]->ranked) return false;
    include(shapes, item.arms[arm].parts[0].dims());
  }
  return shapes.size() > 1;
}

bool is_worth_keeping_apart(const Varied& item) {
  if (differs_in_rank(item)) return true;
  const std::vector<size_t>& arms = item.choice->possible_arms();
  const Item& first = item.arms[arms[0]];
  return std::ranges::any_of(arms, [&](size_t arm) {
    const Item& own = item.arms[arm];
    if (!own.is_tensor() || !own.parts[0]->ranked || !first.parts[0]->ranked || own.parts == first.parts) return false;
    const Value a = first.parts[0];
    const Value b = own.parts[0];
    // The length of a list of integers often decides a rank.
    return a.is_static() || b.is_static() || b->sizes || (sizes_of(b) && a.dims() != b.dims());
  });
}

Item for_each_rank(Value x, const std::function<Item(Value ranked)>& body) {
  if (x->ranked) return body(x);
  Varied varied = vary_by_rank(x);
  return joined(varied.choice->build([&](size_t arm) { return Items{body(in_arm(varied, arm).parts[0])}; }))[0];
}

}  // namespace mote::convert
