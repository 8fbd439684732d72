#include "converter/builders/forest.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "converter/builders/elementwise.h"
#include "converter/graph/params.h"
#include "format/contracts/text.h"
#include "format/learning_generated.h"
#include "runtime/kernels/learning/trees.h"

namespace mote::convert {
namespace {

using Test = Forest::Test;
using Aggregate = Forest::Aggregate;

// Bounds what a small file can make by sharing vertices between trees, or by spreading votes over many targets.
constexpr size_t kMaxWork = size_t{1} << 27;

template <class Row>
Value constant_rows(const std::vector<Row>& rows) {
  const auto* first = reinterpret_cast<const uint8_t*>(rows.data());
  return constant(
      Array::of_bytes(Type::kInt32, {std::ssize(rows), 3}, Bytes(first, first + rows.size() * sizeof(Row))));
}

// Lays a forest out as the kernel for type T walks it.
template <class T>
class Layout {
 public:
  explicit Layout(const Forest& forest)
      : forest_(forest), visits_(forest.vertices.size()), links_(forest.vertices.size()) {
    for (const int64_t root : forest.roots) add_tree(root);
    if (forks_.empty()) add_fork(0, 0, false, -1, -1);
  }

  InputsOf<kTrees> operands(Value rows) const {
    return {.features = rows,
            .trees = constant_rows(trees_),
            .forks = constant_rows(forks_),
            .thresholds = constant({std::ssize(thresholds_)}, thresholds_),
            .leaves = constant({std::ssize(leaves_)}, leaves_)};
  }

 private:
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();

  // These two give thresholds of type T that decide as `bound` does. No feature is at most NaN.
  static T greatest_at_most(double bound) {
    const auto nearest = static_cast<T>(bound);
    return nearest > bound ? std::nextafter(nearest, -kInfinity) : nearest;
  }
  static T greatest_below(double bound) {
    const T at_most = greatest_at_most(bound);
    if (at_most != bound) return at_most;
    return at_most == -kInfinity ? std::numeric_limits<T>::quiet_NaN() : std::nextafter(at_most, -kInfinity);
  }

  void spend(size_t work) {
    work_ += std::min(work, kMaxWork + 1);
    if (work_ > kMaxWork) unsupported("the trees are too large");
  }

  // Children first, without recursion: a tree may be a long chain.
  Ints vertices_under(int64_t root) {
    const size_t entered = 2 * trees_.size() + 1;
    const size_t finished = entered + 1;
    Ints order;
    std::vector<std::pair<int64_t, bool>> pending = {{root, false}};
    while (!pending.empty()) {
      const auto [index, leaving] = pending.back();
      pending.pop_back();
      if (index < 0 || index >= std::ssize(forest_.vertices)) invalid("a tree refers to a node that does not exist");
      if (leaving) {
        visits_[index] = finished;
        order.push_back(index);
      } else if (visits_[index] == entered) {
        invalid("a tree has a cycle");
      } else if (visits_[index] != finished) {
        const Forest::Vertex& vertex = forest_.vertices[index];
        spend(1 + vertex.operands.size() + vertex.votes.size());
        visits_[index] = entered;
        pending.emplace_back(index, true);
        if (vertex.test != Test::kLeaf)
          pending.insert(pending.end(), {{vertex.if_false, false}, {vertex.if_true, false}});
      }
    }
    return order;
  }

  void add_tree(int64_t root) {
    const Ints order = vertices_under(root);
    int64_t first = forest_.targets;
    int64_t end = 0;
    for (const int64_t index : order) {
      for (const Forest::Vote& vote : forest_.vertices[index].votes) {
        if (vote.target < 0 || vote.target >= forest_.targets) {
          invalid("a leaf is for target ", vote.target, ", but there are ", forest_.targets);
        }
        first = std::min(first, vote.target);
        end = std::max(end, vote.target + 1);
      }
    }
    const int64_t width = std::max<int64_t>(end - first, 0);
    for (const int64_t index : order) {
      const Forest::Vertex& vertex = forest_.vertices[index];
      links_[index] = vertex.test == Test::kLeaf ? add_leaf(vertex, first, width) : add_test(vertex);
    }
    trees_.push_back({links_[root], static_cast<int32_t>(first), static_cast<int32_t>(width)});
  }

  // Equal leaves are stored once; in a random forest most are.
  TreeLink add_leaf(const Forest::Vertex& leaf, int64_t first, int64_t width) {
    spend(width);
    const bool least = forest_.aggregate == Aggregate::kMin;
    const bool sums = !least && forest_.aggregate != Aggregate::kMax;
    const T extreme = least ? kInfinity : -kInfinity;
    std::vector<T> values(width, sums ? 0 : extreme);
    for (const Forest::Vote& vote : leaf.votes) {
      T& value = values[vote.target - first];
      const auto weight = static_cast<T>(vote.weight);
      if (sums) {
        value += weight;
      } else {
        value = least ? std::min(weight, value) : std::max(weight, value);
      }
    }
    const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
    const auto [entry, is_new] =
        leaf_links_.emplace(Bytes(bytes, bytes + width * sizeof(T)), ~static_cast<TreeLink>(leaves_.size()));
    if (is_new) leaves_.insert(leaves_.end(), values.begin(), values.end());
    return entry->second;
  }

  TreeLink add_test(const Forest::Vertex& vertex) {
    if (vertex.feature < 0 || vertex.feature > INT32_MAX / 2) invalid("a tree reads feature ", vertex.feature);
    const TreeLink yes = links_[vertex.if_true];
    const TreeLink no = links_[vertex.if_false];
    const bool missing = vertex.true_if_missing;
    if (vertex.test == Test::kNotEqual) return add_set(vertex, no, yes, false);
    if (vertex.test == Test::kEqual || vertex.test == Test::kMember) return add_set(vertex, yes, no, missing);
    const double bound = vertex.operands[0];
    const bool inclusive = vertex.test == Test::kAtMost || vertex.test == Test::kAbove;
    const T threshold = inclusive ? greatest_at_most(bound) : greatest_below(bound);
    if (vertex.test == Test::kAtMost || vertex.test == Test::kBelow || std::isnan(bound)) {
      return add_fork(vertex.feature, threshold, missing, yes, no);
    }
    return add_fork(vertex.feature, threshold, !missing, no, yes);
  }

  TreeLink add_set(const Forest::Vertex& vertex, TreeLink inside, TreeLink outside, bool missing_is_inside) {
    std::vector<double> members = vertex.operands;
    std::erase_if(members, [](double member) { return std::isnan(member); });
    std::sort(members.begin(), members.end());
    const TreeLink search = add_search(vertex.feature, members, inside, outside);
    if (!missing_is_inside) return search;
    return add_fork(vertex.feature, std::numeric_limits<T>::quiet_NaN(), true, inside, search);
  }

  // A binary search, from which NaN leaves by `outside`.
  TreeLink add_search(int64_t feature, std::span<const double> members, TreeLink inside, TreeLink outside) {
    if (members.empty()) return outside;
    const size_t middle = members.size() / 2;
    const TreeLink lower = add_search(feature, members.first(middle), inside, outside);
    const TreeLink higher = add_search(feature, members.subspan(middle + 1), inside, outside);
    const TreeLink at_most = add_fork(feature, greatest_below(members[middle]), false, lower, inside);
    return add_fork(feature, greatest_at_most(members[middle]), false, at_most, higher);
  }

  TreeLink add_fork(int64_t feature, T threshold, bool missing_is_at_most, TreeLink at_most, TreeLink above) {
    forks_.push_back({static_cast<int32_t>(2 * feature + int{missing_is_at_most}), {above, at_most}});
    thresholds_.push_back(threshold);
    return static_cast<TreeLink>(forks_.size() - 1);
  }

  const Forest& forest_;
  std::vector<size_t> visits_;
  std::vector<TreeLink> links_;
  std::map<Bytes, TreeLink> leaf_links_;
  size_t work_ = 0;
  std::vector<Tree> trees_;
  std::vector<Fork> forks_;
  std::vector<T> thresholds_;
  std::vector<T> leaves_;
};

}  // namespace

Value predict(const Forest& forest, Value rows) {
  if (forest.targets <= 0 || forest.targets > INT32_MAX) invalid("the number of targets is ", forest.targets);
  fb::TreesT params;
  params.targets = static_cast<int32_t>(forest.targets);
  if (forest.aggregate == Aggregate::kMin) params.aggregate = fb::TreeAggregate::Min;
  if (forest.aggregate == Aggregate::kMax) params.aggregate = fb::TreeAggregate::Max;
  const bool is_wide = rows.type() == Type::kFloat64;
  const auto inputs = is_wide ? Layout<double>(forest).operands(rows) : Layout<float>(forest).operands(rows);
  const Node node = make_node(is_wide ? slot::trees_f64 : slot::trees_f32, inputs, params);
  const Value scores = emit(node, rows.type(), {rows.dim(0), forest.targets});
  if (forest.aggregate == Aggregate::kSum) return scores;
  if (forest.aggregate == Aggregate::kMean) return scores / static_cast<double>(forest.roots.size());
  return where(equal(scores, forest.aggregate == Aggregate::kMin ? INFINITY : -INFINITY), 0, scores);
}

}  // namespace mote::convert
