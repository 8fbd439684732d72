// The operators of ai.onnx.ml that prepare features or present results.
#include <cmath>

#include "converter/builders/axes.h"
#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/strings.h"
#include "converter/import/context.h"
#include "converter/lower/ml_scores.h"

namespace mote::convert {
namespace {

Results array_feature_extractor(Context& c) {
  const Value indices = flat(c[1]);
  const bool is_vector = expect_plain(c.item(0)).parts[0].rank() == 1;
  return gather_item(c.item(0), is_vector ? unsqueeze(indices, {0}) : indices, -1);
}

Results binarizer(Context& c) {
  const Type exact = c[0].type() == Type::kFloat32 ? Type::kFloat32 : Type::kFloat64;
  return cast(greater(cast(c[0], exact), c.real("threshold", 0)), c[0].type());
}

// One value for every feature, or one for all.
Value per_feature(const Array& values, Value x, const char* name) {
  const Dim features = x.rank() == 0 ? 1 : x.dim(-1);
  if (values.count() != 1 && is_known(features) && values.dims[0] != features) {
    invalid(name, " has ", values.count(), " values for ", features, " features");
  }
  return cast(values.count() == 1 ? reshape(constant(values), shape({})) : constant(values), x.type());
}

Results scaler(Context& c) {
  Value x = c[0].type() == Type::kFloat64 ? c[0] : cast(c[0], Type::kFloat32);
  if (c.attribute("offset") != nullptr) x = x - per_feature(vector_of(c.reals("offset")), x, "offset");
  if (c.attribute("scale") != nullptr) x = x * per_feature(vector_of(c.reals("scale")), x, "scale");
  return cast(x, Type::kFloat32);
}

Results imputer(Context& c) {
  const Value x = c[0];
  if (is_integer(x.type())) {
    const Value replaced = constant<int64_t>({}, {c.integer("replaced_value_int64", 0)});
    const Value imputed = per_feature(vector_of(c.integers("imputed_value_int64s")), x, "imputed_value_int64s");
    return where(equal(cast(x, Type::kInt64), replaced), imputed, x);
  }
  const float replaced = c.real("replaced_value_float", 0);
  const Value imputed = per_feature(vector_of(c.reals("imputed_value_floats")), x, "imputed_value_floats");
  return where(std::isnan(replaced) ? is_nan(x) : equal(x, replaced), imputed, x);
}

// A row whose norm is zero is left as it is.
Results normalizer(Context& c) {
  const Value x = cast(c[0], Type::kFloat32);
  const int kind = c.choice("norm", {"MAX", "L1", "L2"});
  Value norm;
  if (kind == 0) {
    norm = reduce(Reduction::kMax, x, {-1});
  } else {
    norm = kind == 1 ? reduce(Reduction::kSum, abs(x), {-1}) : sqrt(reduce(Reduction::kSum, x * x, {-1}));
  }
  return x / where(equal(norm, 0), 1, norm);
}

// Each input is cut, or padded with zeros, to its declared width.
Results feature_vectorizer(Context& c) {
  const Ints widths = c.integers("inputdimensions");
  if (widths.size() != c.inputs.size()) invalid("inputdimensions must have an entry for each input");
  Values columns;
  for (size_t i = 0; i < widths.size(); ++i) {
    if (widths[i] < 0) invalid("inputdimensions must not be negative");
    const Value rows = cast(c[i].rank() > 2 ? merge_axes(c[i], 1, c[i].rank()) : as_rows(c[i]), Type::kFloat32);
    columns.push_back(pad(rows, shape({0, 0, 0, static_cast<double>(widths[i]) - size_along(rows, 1)})));
  }
  return concat(columns, 1);
}

Results one_hot_encoder(Context& c) {
  const bool strings = c.item(0).is_strings();
  const Array categories = strings ? vector_of(c.texts("cats_strings")) : vector_of(c.integers("cats_int64s"));
  if (categories.count() == 0) invalid("there are no categories of the input's type");
  const Value places = find(strings ? c.item(0) : cast(c[0], Type::kInt64), categories);
  if (!c.flag("zeros", true)) {
    require(less(places, static_cast<double>(categories.count())), "the input holds an unknown category");
  }
  return cast(equal(unsqueeze(places, {-1}), cast(iota(categories.dims[0]), Type::kInt32)), Type::kFloat32);
}

Array default_of(const Context& c, Type type) {
  if (c.attribute("default_tensor") != nullptr) return c.tensor("default_tensor");
  if (type == Type::kString) return vector_of(std::vector{c.text("default_string", "_Unused")});
  const Array given = is_float(type) ? vector_of(std::vector{c.real("default_float", -0.0F)})
                                     : vector_of(Ints{c.integer("default_int64", -1)});
  return cast(constant(given), type).array();
}

Item translate(const Context& c, const Array& keys, const Array& values) {
  if (keys.count() != values.count()) invalid("there are ", keys.count(), " keys but ", values.count(), " values");
  const Array fallback = default_of(c, values.type);
  if (fallback.count() != 1) invalid("the default must be one value");
  return gather_item(constant_item(joined(values, fallback)), find(c.item(0), keys));
}

Item translate_either_way(const Context& c, const Array& strings, const Array& numbers) {
  return c.item(0).is_strings() ? translate(c, strings, numbers) : translate(c, numbers, strings);
}

Results category_mapper(Context& c) {
  return translate_either_way(c, vector_of(c.texts("cats_strings")), vector_of(c.integers("cats_int64s")));
}

Results first_label_encoder(Context& c) {
  const Array classes = vector_of(c.texts("classes_strings"));
  return translate_either_way(c, classes, iota(classes.dims[0]).array());
}

Array any_list(const Context& c, const std::string& prefix) {
  if (c.attribute(prefix + "_tensor") != nullptr) return c.tensor(prefix + "_tensor");
  if (c.attribute(prefix + "_strings") != nullptr) return vector_of(c.texts(prefix + "_strings"));
  if (c.attribute(prefix + "_floats") != nullptr) return vector_of(c.reals(prefix + "_floats"));
  if (c.attribute(prefix + "_int64s") != nullptr) return vector_of(c.integers(prefix + "_int64s"));
  invalid("no attribute gives the ", prefix);
}

Results label_encoder(Context& c) {
  const Array keys = any_list(c, "keys");
  return translate(c, keys, any_list(c, "values"));
}

// The keys and the values of a map.
std::pair<Item, Item> entries_of(const Item& map) {
  if (map.containers != std::vector{Container::kMap}) invalid("expected a map, but found ", describe(map));
  const Values& parts = map.parts;
  const size_t at = map.key == Type::kString ? 2 : 1;
  return {at == 2 ? strings_item(parts[0], parts[1]) : parts[0],
          map.element == Type::kString ? strings_item(parts[at], parts[at + 1]) : parts[at]};
}

// [1, width]: each value at its place, unless that is `width`, and elsewhere the one element of `blank`.
Item spread(Item values, Value places, int64_t width, Item blank) {
  if (values.is_strings()) share_string_table({&values, &blank});
  const Value row = scatter_elements(expand(blank.parts[0], shape({width + 1})), places, values.parts[0], 0);
  values.parts[0] = unsqueeze(slice(row, 0, 0, width), {0});
  return values;
}

Item blank_of(Type type, const std::string& text) {
  return type == Type::kString ? constant_item(vector_of(std::vector{text})) : scalar(type, 0);
}

Results dict_vectorizer(Context& c) {
  const auto [keys, values] = entries_of(c.item(0));
  const Array vocabulary =
      keys.is_strings() ? vector_of(c.texts("string_vocabulary")) : vector_of(c.integers("int64_vocabulary"));
  return spread(values, find(keys, vocabulary), vocabulary.dims[0], blank_of(values.element, ""));
}

Results cast_map(Context& c) {
  constexpr Type kTargets[] = {Type::kFloat32, Type::kString, Type::kInt64};
  const Type type = kTargets[c.choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
  const auto [key_item, given] = entries_of(c.item(0));
  if (key_item.element != Type::kInt64) invalid("the keys must be int64, not ", key_item.element);
  const Value keys = key_item.parts[0];
  const bool text = given.is_strings() || type == Type::kString;
  const Item values = text ? cast_strings(given, type) : cast(given.parts[0], type);
  if (c.choice("map_form", {"DENSE", "SPARSE"}) == 0) {
    return gather_item(values, unsqueeze(top_k(keys, shape_of(keys), 0, false)[1], {0}));
  }
  const int64_t width = c.integer("max_map", 1);
  if (width <= 0 || width >= INT32_MAX) invalid("max_map is out of range: ", width);
  require(greater_equal(keys, 0), "a key is negative");
  return spread(values, minimum(keys, static_cast<double>(width)), width, blank_of(type, "0"));
}

Results zip_map(Context& c) {
  const Array labels = class_labels(c, "classlabels_int64s");
  const Value rows = as_rows(cast(c.floats(0), Type::kFloat32));
  require(equal(size_along(rows, 1), static_cast<double>(labels.count())), "there must be a label for each column");
  Item maps = constant_item(labels);
  maps.containers = {Container::kSequence, Container::kMap};
  maps.key = labels.type;
  maps.element = Type::kFloat32;
  maps.parts.push_back(rows);
  return maps;
}

const OperatorTable kTable = {
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, "", Wrap::kNothing, array_feature_extractor},
    {"ai.onnx.ml.Binarizer", 1, "threshold", Wrap::kNothing, binarizer},
    {"ai.onnx.ml.CastMap", 1, "cast_to map_form max_map", Wrap::kNothing, cast_map},
    {"ai.onnx.ml.CategoryMapper", 1, "cats_int64s cats_strings default_int64 default_string", Wrap::kNothing,
     category_mapper},
    {"ai.onnx.ml.DictVectorizer", 1, "int64_vocabulary string_vocabulary", Wrap::kNothing, dict_vectorizer},
    {"ai.onnx.ml.FeatureVectorizer", 1, "inputdimensions", Wrap::kNothing, feature_vectorizer},
    {"ai.onnx.ml.Imputer", 1, "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64",
     Wrap::kNothing, imputer},
    {"ai.onnx.ml.LabelEncoder", 1, "classes_strings default_int64 default_string", Wrap::kNothing, first_label_encoder},
    {"ai.onnx.ml.LabelEncoder", 2,
     "default_float default_int64 default_string default_tensor keys_floats keys_int64s keys_strings keys_tensor "
     "values_floats values_int64s values_strings values_tensor",
     Wrap::kNothing, label_encoder},
    {"ai.onnx.ml.Normalizer", 1, "norm", Wrap::kNothing, normalizer},
    {"ai.onnx.ml.OneHotEncoder", 1, "cats_int64s cats_strings zeros", Wrap::kNothing, one_hot_encoder},
    {"ai.onnx.ml.Scaler", 1, "offset scale", Wrap::kNothing, scaler},
    {"ai.onnx.ml.ZipMap", 1, "classlabels_int64s classlabels_strings", Wrap::kNothing, zip_map},
};

}  // namespace
}  // namespace mote::convert
