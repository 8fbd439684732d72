// The tree ensembles of ai.onnx.ml.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "converter/builders/elementwise.h"
#include "converter/builders/forest.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/lower/ml_scores.h"

namespace mote::convert {
namespace {

using Reals = std::vector<double>;

Value rows_of(const Context& c) {
  return cast(as_rows(c[0]), c[0].type() == Type::kFloat64 ? Type::kFloat64 : Type::kFloat32);
}

template <class List>
List counted(List list, size_t count, const std::string& name) {
  if (list.size() != count) invalid(name, " must have ", count, " entries, not ", list.size());
  return list;
}

Ints integers_of(const Context& c, const std::string& name, size_t count) {
  return counted(c.integers(name), count, name);
}

Reals tensor_reals(const Context& c, const std::string& name) {
  if (!is_float(c.tensor(name).type)) invalid(name, " must hold floats, not ", c.tensor(name).type);
  return c.tensor(name).to_reals();
}

// From a list of floats, or from the tensor that may stand in for it.
Reals reals_of(const Context& c, const std::string& name) {
  if (c.attribute(name + "_as_tensor") != nullptr) return tensor_reals(c, name + "_as_tensor");
  const std::vector<float> values = c.reals(name);
  return {values.begin(), values.end()};
}

// The vertices with their features and their way for NaN, which all three operators spell alike.
Forest bare_forest(const Context& c) {
  const Ints features = c.integers("nodes_featureids");
  Ints missing = c.integers("nodes_missing_value_tracks_true");
  if (missing.empty()) missing.resize(features.size());
  counted(missing, features.size(), "nodes_missing_value_tracks_true");
  Forest forest;
  forest.vertices.resize(features.size());
  for (size_t i = 0; i < features.size(); ++i) {
    forest.vertices[i].feature = features[i];
    forest.vertices[i].true_if_missing = missing[i] != 0;
  }
  return forest;
}

Forest::Test test_named(const std::string& name) {
  static const std::map<std::string, Forest::Test> kTests = {
      {"BRANCH_LEQ", Forest::Test::kAtMost},  {"BRANCH_LT", Forest::Test::kBelow},
      {"BRANCH_GTE", Forest::Test::kAtLeast}, {"BRANCH_GT", Forest::Test::kAbove},
      {"BRANCH_EQ", Forest::Test::kEqual},    {"BRANCH_NEQ", Forest::Test::kNotEqual},
      {"LEAF", Forest::Test::kLeaf}};
  if (!kTests.contains(name)) invalid("nodes_modes holds the unknown mode \"", name, "\"");
  return kTests.at(name);
}

// The older form, in which a node goes by its tree's number and its own. The votes' attributes start with `prefix`.
Forest numbered_forest(const Context& c, const std::string& prefix) {
  Forest forest = bare_forest(c);
  const size_t count = forest.vertices.size();
  const Ints trees = integers_of(c, "nodes_treeids", count);
  const Ints nodes = integers_of(c, "nodes_nodeids", count);
  const Ints if_true = integers_of(c, "nodes_truenodeids", count);
  const Ints if_false = integers_of(c, "nodes_falsenodeids", count);
  const Reals thresholds = counted(reals_of(c, "nodes_values"), count, "nodes_values");
  const auto modes = counted(c.texts("nodes_modes"), count, "nodes_modes");

  std::map<std::pair<int64_t, int64_t>, int64_t> places;
  for (size_t i = 0; i < count; ++i) {
    if (!places.emplace(std::pair(trees[i], nodes[i]), i).second)
      invalid("tree ", trees[i], " has two nodes ", nodes[i]);
  }
  const auto place_of = [&](int64_t tree, int64_t node) {
    const auto found = places.find({tree, node});
    if (found == places.end()) invalid("tree ", tree, " has no node ", node);
    return found->second;
  };
  std::vector<bool> has_parent(count);
  for (size_t i = 0; i < count; ++i) {
    Forest::Vertex& vertex = forest.vertices[i];
    vertex.test = test_named(modes[i]);
    if (vertex.test == Forest::Test::kLeaf) continue;
    vertex.operands = {thresholds[i]};
    vertex.if_true = place_of(trees[i], if_true[i]);
    vertex.if_false = place_of(trees[i], if_false[i]);
    has_parent[vertex.if_true] = has_parent[vertex.if_false] = true;
  }
  std::set<int64_t> rootless(trees.begin(), trees.end());
  for (size_t i = 0; i < count; ++i) {
    if (!has_parent[i] && rootless.erase(trees[i]) != 0) forest.roots.push_back(static_cast<int64_t>(i));
  }
  if (!rootless.empty()) invalid("tree ", *rootless.begin(), " has a cycle");

  const Ints targets = c.integers(prefix + "_ids");
  const Ints vote_trees = integers_of(c, prefix + "_treeids", targets.size());
  const Ints vote_nodes = integers_of(c, prefix + "_nodeids", targets.size());
  const Reals weights = counted(reals_of(c, prefix + "_weights"), targets.size(), prefix + "_weights");
  for (size_t i = 0; i < targets.size(); ++i) {
    forest.vertices[place_of(vote_trees[i], vote_nodes[i])].votes.push_back({targets[i], weights[i]});
  }
  return forest;
}

Value with_base(Value scores, const Reals& base) {
  if (base.empty()) return scores;
  if (base.size() != 1) counted(base, scores.dim(1), "base_values");
  return scores + cast(constant(vector_of(base)), scores.type());
}

Results tree_ensemble_regressor(Context& c) {
  using enum Forest::Aggregate;
  constexpr Forest::Aggregate kAggregates[] = {kSum, kMean, kMin, kMax};
  Forest forest = numbered_forest(c, "target");
  forest.targets = c.integer("n_targets", 1);
  forest.aggregate = kAggregates[c.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
  const Value scores = with_base(predict(forest, rows_of(c)), reals_of(c, "base_values"));
  return cast(transformed(scores, transform_of(c)), Type::kFloat32);
}

Results tree_ensemble_classifier(Context& c) {
  const Array labels = class_labels(c, "classlabels_int64s");
  const Transform transform = transform_of(c);
  const Ints classes = c.integers("class_ids");
  Reals base = reals_of(c, "base_values");
  Forest forest = numbered_forest(c, "class");
  forest.targets = labels.dims[0];
  Value scores = predict(forest, rows_of(c));

  // With two classes, exporters give one score, for the second, whichever class they file it under. It is a
  // probability when no weight is negative and nothing transforms it, and otherwise a margin.
  if (forest.targets == 2 && std::set<int64_t>(classes.begin(), classes.end()).size() == 1) {
    if (base.size() == 2) base.erase(base.begin() + (1 - classes[0]));
    const Value score = with_base(slice(scores, 1, classes[0], classes[0] + 1), base);
    const Reals weights = reals_of(c, "class_weights");
    const bool is_probability = (transform == Transform::kNone || transform == Transform::kProbit) &&
                                *std::min_element(weights.begin(), weights.end()) >= 0;
    scores = is_probability ? concat({1 - score, score}, 1) : both_margins(score);
  } else {
    scores = with_base(scores, base);
  }
  return {best_label(labels, scores), cast(transformed(scores, transform), Type::kFloat32)};
}

int64_t integer_up_to(const Context& c, const char* name, int64_t fallback, int64_t highest) {
  const int64_t value = c.integer(name, fallback);
  if (value < 0 || value > highest) invalid(name, " must be from 0 to ", highest, ", not ", value);
  return value;
}

// Leaves are listed apart from the other nodes; here they follow them.
Results tree_ensemble(Context& c) {
  Forest forest = bare_forest(c);
  const size_t count = forest.vertices.size();
  const Ints targets = c.integers("leaf_targetids");
  const Reals weights = counted(tensor_reals(c, "leaf_weights"), targets.size(), "leaf_weights");
  forest.vertices.resize(count + targets.size());
  for (size_t i = 0; i < targets.size(); ++i) forest.vertices[count + i].votes = {{targets[i], weights[i]}};

  const auto children = [&](const std::string& side) {
    Ints places = integers_of(c, "nodes_" + side + "nodeids", count);
    const Ints is_leaf = integers_of(c, "nodes_" + side + "leafs", count);
    for (size_t i = 0; i < count; ++i) {
      if (static_cast<uint64_t>(places[i]) >= (is_leaf[i] != 0 ? targets.size() : count)) {
        invalid("the ", side, " branch of node ", i, " leads to ", places[i], ", which does not exist");
      }
      if (is_leaf[i] != 0) places[i] += static_cast<int64_t>(count);
    }
    return places;
  };
  const Ints if_true = children("true");
  const Ints if_false = children("false");
  const Reals thresholds = counted(tensor_reals(c, "nodes_splits"), count, "nodes_splits");
  if (c.tensor("nodes_modes").type != Type::kUInt8) invalid("nodes_modes must be uint8");
  const Ints modes = counted(c.tensor("nodes_modes").to_ints(), count, "nodes_modes");
  const Reals members = c.attribute("membership_values") != nullptr ? tensor_reals(c, "membership_values") : Reals();
  auto member = members.begin();
  for (size_t i = 0; i < count; ++i) {
    Forest::Vertex& vertex = forest.vertices[i];
    vertex.test = static_cast<Forest::Test>(modes[i]);
    vertex.operands = {thresholds[i]};
    vertex.if_true = if_true[i];
    vertex.if_false = if_false[i];
    if (vertex.test > Forest::Test::kMember) invalid("nodes_modes holds the unknown mode ", modes[i]);
    if (vertex.test != Forest::Test::kMember) continue;
    if (member == members.end()) invalid("membership_values has no set for node ", i);
    const auto end = std::find_if(member, members.end(), [](double value) { return std::isnan(value); });
    vertex.operands.assign(member, end);
    member = end == members.end() ? end : end + 1;
  }
  forest.roots = c.integers("tree_roots");
  forest.targets = c.integer("n_targets");
  forest.aggregate = static_cast<Forest::Aggregate>(integer_up_to(c, "aggregate_function", 1, 3));
  const auto transform = static_cast<Transform>(integer_up_to(c, "post_transform", 0, 4));
  return transformed(predict(forest, rows_of(c)), transform);
}

const OperatorTable kTable = {
    {"ai.onnx.ml.TreeEnsemble", 5,
     "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs nodes_falsenodeids "
     "nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_splits nodes_trueleafs "
     "nodes_truenodeids post_transform tree_roots",
     Wrap::kInFloat32, tree_ensemble},
    {"ai.onnx.ml.TreeEnsembleClassifier", 1,
     "base_values base_values_as_tensor class_ids class_nodeids class_treeids class_weights class_weights_as_tensor "
     "classlabels_int64s classlabels_strings nodes_falsenodeids nodes_featureids nodes_hitrates "
     "nodes_hitrates_as_tensor nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids "
     "nodes_truenodeids nodes_values nodes_values_as_tensor post_transform",
     Wrap::kNothing, tree_ensemble_classifier},
    {"ai.onnx.ml.TreeEnsembleRegressor", 1,
     "aggregate_function base_values base_values_as_tensor n_targets nodes_falsenodeids nodes_featureids "
     "nodes_hitrates nodes_hitrates_as_tensor nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids "
     "nodes_truenodeids nodes_values nodes_values_as_tensor post_transform target_ids target_nodeids target_treeids "
     "target_weights target_weights_as_tensor",
     Wrap::kNothing, tree_ensemble_regressor},
};

}  // namespace
}  // namespace mote::convert
