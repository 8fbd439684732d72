// Decision tree ensembles.
#include "runtime/kernels/learning/trees.h"

#include "format/contracts/text.h"
#include "format/learning_generated.h"
#include "runtime/core/params.h"

namespace mote {
namespace {

constexpr int32_t kRowsPerTile = 32;
// A walk is a chain of dependent loads, so several are taken in step.
constexpr int kLanes = 4;

bool prepare(Step& step, Type type) {
  const auto* params = checked_params(step, kTrees);
  if (params == nullptr || !step.expect(kTrees.features, type, 2) || !step.expect(kTrees.trees, Type::kInt32, 2) ||
      !step.expect(kTrees.forks, Type::kInt32, 2) || !step.expect(kTrees.thresholds, type, 1) ||
      !step.expect(kTrees.leaves, type, 1) || !step.read(kTrees.trees) || !step.read(kTrees.forks)) {
    return false;
  }
  const Tensor& rows = step.in(kTrees.features);
  const int32_t fork_count = step.in(kTrees.forks).dims[0];
  if (step.in(kTrees.trees).dims[1] != 3 || step.in(kTrees.forks).dims[1] != 3 || fork_count == 0 ||
      step.in(kTrees.thresholds).dims[0] != fork_count) {
    return step.malformed();
  }
  for (int32_t index = 0; index < fork_count; ++index) {
    const Fork& fork = step.in(kTrees.forks).as<Fork>()[index];
    if (fork.feature < 0 || fork.next[0] >= index || fork.next[1] >= index) return step.malformed();
    if (fork.feature / 2 >= rows.dims[1]) {
      return step.fail("the trees read feature % but the input has % features", fork.feature / 2, rows.dims[1]);
    }
  }
  for (int32_t index = 0; index < step.in(kTrees.trees).dims[0]; ++index) {
    const Tree& tree = step.in(kTrees.trees).as<Tree>()[index];
    if (tree.root >= fork_count || tree.first_target < 0 || tree.width < 0 ||
        tree.width > step.in(kTrees.leaves).dims[0] || int64_t{tree.first_target} + tree.width > params->targets()) {
      return step.malformed();
    }
  }
  step.needs.tiles = max(ceil_div(rows.dims[0], kRowsPerTile), int32_t{1});
  return step.set_output(0, type, Shape().push(rows.dims[0]).push(params->targets()));
}

template <class T>
void walk_to_leaves(const Fork* forks, const T* thresholds, const T* row, TreeLink (&at)[kLanes]) {
  for (TreeLink all = 0; all >= 0;) {
    all = -1;
#pragma GCC unroll 4
    for (TreeLink& link : at) {
      // A lane that has arrived idles on fork 0, which is cheaper than a branch that cannot be predicted.
      const TreeLink arrived = link >> 31;
      const TreeLink index = link & ~arrived;
      const Fork& fork = forks[index];
      const T x = row[fork.feature >> 1];
      const int side = int{x <= thresholds[index]} | (fork.feature & int{__builtin_isnan(x) != 0});
      link = (link & arrived) | (fork.next[side] & ~arrived);
      all &= link;
    }
  }
}

template <class T>
void add_leaf(fb::TreeAggregate aggregate, const T* leaf, int32_t width, T* scores) {
  for (int32_t i = 0; i < width; ++i) {
    if (aggregate == fb::TreeAggregate::Sum) {
      scores[i] += leaf[i];
    } else if (__builtin_isnan(leaf[i]) ||
               (aggregate == fb::TreeAggregate::Min ? leaf[i] < scores[i] : leaf[i] > scores[i])) {
      scores[i] = leaf[i];
    }
  }
}

template <class T>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  const fb::TreeAggregate aggregate = params_of(step, kTrees).aggregate();
  const Tensor& rows = step.in(kTrees.features);
  const Tree* trees = step.in(kTrees.trees).as<Tree>();
  const int32_t tree_count = step.in(kTrees.trees).dims[0];
  const Fork* forks = step.in(kTrees.forks).as<Fork>();
  const T* thresholds = step.in(kTrees.thresholds).as<T>();
  const Tensor& leaves = step.in(kTrees.leaves);
  const size_t targets = step.out().dims[1];
  const size_t first_row = size_t{begin} * kRowsPerTile;
  const size_t end_row = min<size_t>(size_t{end} * kRowsPerTile, rows.dims[0]);
  T* scores = step.out().as<T>();

  T start = 0;
  if (aggregate != fb::TreeAggregate::Sum)
    start = aggregate == fb::TreeAggregate::Min ? __builtin_inff() : -__builtin_inff();
  for (size_t i = first_row * targets; i < end_row * targets; ++i) scores[i] = start;

  for (int32_t first = 0; first < tree_count; first += kLanes) {
    const int lanes = min<int32_t>(kLanes, tree_count - first);
    for (size_t row = first_row; row < end_row; ++row) {
      TreeLink at[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) at[lane] = lane < lanes ? trees[first + lane].root : -1;
      walk_to_leaves(forks, thresholds, rows.as<T>() + row * rows.dims[1], at);
      for (int lane = 0; lane < lanes; ++lane) {
        const Tree& tree = trees[first + lane];
        // Which trees reach a leaf is too costly to check beforehand, so a corrupt offset is clamped.
        const int32_t offset = min<int32_t>(~at[lane], leaves.dims[0] - tree.width);
        add_leaf(aggregate, leaves.as<T>() + offset, tree.width, scores + row * targets + tree.first_target);
      }
    }
  }
  return true;
}

template <class T>
bool prepare_as(Step& step) {
  return prepare(step, kTypeOf<T>);
}

}  // namespace

MOTE_KERNEL(trees_f32, prepare_as<float>, run<float>);
MOTE_KERNEL(trees_f64, prepare_as<double>, run<double>);

}  // namespace mote
