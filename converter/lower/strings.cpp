// Operators on text. Cast and Equal on strings are with their numeric forms.
#include "converter/builders/strings.h"

#include <algorithm>

#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Results string_split(Context& c) {
  const auto max_splits = c.attribute("maxsplit") != nullptr ? std::optional(c.integer("maxsplit")) : std::nullopt;
  return split_strings(c.item(0), c.text("delimiter", ""), max_splits);
}

// When nothing is left, the result is one empty string.
Item without_words(const Item& words, const Array& stop_words, bool case_sensitive) {
  Value places;
  if (case_sensitive) {
    places = find(words, stop_words);
  } else {
    const Array lowered = bytes_of(change_case(constant_item(stop_words), LetterCase::kLower)).array();
    places = find_rows(bytes_of(change_case(words, LetterCase::kLower)), lowered);
  }
  const Value kept = true_positions(equal(places, static_cast<double>(stop_words.count())));
  const Value table = gather(bytes_of(words), kept);
  const Value blanks = cast(equal(size_along(kept, 0), 0), Type::kInt64);
  const Value filled = concat({table, full(shape({blanks, size_along(table, 1)}), Type::kUInt8, 0)}, 0);
  return strings_from_table(filled, shape_of(filled, 0, 1));
}

Results string_normalizer(Context& c) {
  Item words = expect_strings(c.item(0));
  const Value rows = words.parts[0];
  if (rows.rank() != 1 && rows.rank() != 2) invalid("the input must be [C] or [1, C], not ", describe(rows.dims()));
  if (rows.rank() == 2) {
    require(equal(size_along(rows, 0), 1), "the input must be [C] or [1, C]");
    words.parts[0] = merge_axes(rows, 0, 2);
  }
  const Array stop_words = vector_of(c.texts("stopwords"));
  if (stop_words.count() != 0) words = without_words(words, stop_words, c.flag("is_case_sensitive"));
  const int action = c.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  if (action != 0) words = change_case(words, action == 1 ? LetterCase::kLower : LetterCase::kUpper);
  if (rows.rank() == 2) words.parts[0] = unsqueeze(words.parts[0], {0});
  return words;
}

// [batch, runs, length]: the runs of `length` tokens with each gap up to `max_skip`. One that would pass the end of its
// row holds -1, which no n-gram does.
Value runs_of(Value tokens, int64_t length, int64_t max_skip) {
  const Value count = size_along(tokens, 1);
  const Value strides = iota(minimum(count, length == 1 ? 1 : static_cast<double>(max_skip) + 1)) + 1;
  const Value positions = unsqueeze(iota(count), {1}) + unsqueeze(strides, {1, 2}) * iota(length);
  const Value ended = concat({tokens, full(shape({size_along(tokens, 0), 1}), Type::kInt32, -1)}, 1);
  return gather(ended, merge_axes(minimum(positions, count), 0, 2), 1);
}

// int32 [batch, runs]: the output column of each run of tokens, or `spare` for a run that is not in the pool.
Value ngram_columns(const Context& c, Value tokens, const Ints& pool, int64_t spare) {
  const int64_t shortest = c.integer("min_gram_length");
  const int64_t longest = c.integer("max_gram_length");
  const int64_t max_skip = c.integer("max_skip_count");
  if (shortest < 1 || longest < shortest || max_skip < 0) invalid("the n-gram lengths or skip count are out of range");
  const Ints indexes = c.integers("ngram_indexes");
  Ints starts = c.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !std::is_sorted(starts.begin(), starts.end()))
    invalid("ngram_counts must ascend within the pool");

  Values columns = {full(shape({size_along(tokens, 0), 0}), Type::kInt32, 0)};
  auto index = indexes.begin();
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const std::vector<int32_t> grams(pool.begin() + starts[length - 1], pool.begin() + starts[length]);
    const int64_t count = std::ssize(grams) / length;
    if (std::ssize(grams) % length != 0 || count > indexes.end() - index) {
      invalid("the pool's ", length, "-grams do not agree with ngram_counts and ngram_indexes");
    }
    std::vector<int32_t> targets(index, index + count);
    index += count;
    if (count == 0 || length < shortest || length > longest) continue;
    targets.push_back(static_cast<int32_t>(spare));
    const Value runs = runs_of(tokens, length, max_skip);
    const Value places = find_rows(merge_axes(runs, 0, 2), Array::of({count, length}, grams));
    columns.push_back(reshape(gather(constant(vector_of(targets)), places), shape_of(runs, 0, 2)));
  }
  return concat(columns, 1);
}

Results tf_idf_vectorizer(Context& c) {
  Item x = expect_plain(c.item(0));
  if (x.element == Type::kInt32) x = cast(c[0], Type::kInt64);
  const int64_t rank = x.parts[0].rank();
  if (rank != 1 && rank != 2) invalid("the input must be [C] or [N, C], not ", describe(x.parts[0].dims()));
  const Ints indexes = c.integers("ngram_indexes");
  if (indexes.empty()) invalid("ngram_indexes is empty");
  const auto [least, greatest] = std::minmax_element(indexes.begin(), indexes.end());
  if (*least < 0 || *greatest >= INT32_MAX - 1) invalid("ngram_indexes is out of range");
  const int64_t width = *greatest + 1;

  // A token stands for its first place in the pool.
  const Array pool = x.is_strings() ? vector_of(c.texts("pool_strings")) : vector_of(c.integers("pool_int64s"));
  if (pool.count() == 0) invalid("there is no pool of the input's type, ", x.element);
  const Ints pool_tokens = find(constant_item(pool), pool).array().to_ints();
  const Value tokens = rank == 1 ? unsqueeze(find(x, pool), {0}) : find(x, pool);
  const Value columns = ngram_columns(c, tokens, pool_tokens, width);
  const Value zeros = full(shape({size_along(tokens, 0), width + 1}), Type::kFloat32, 0);
  const Value ones = full(shape_of(columns), Type::kFloat32, 1);
  Value y = slice(scatter_elements(zeros, columns, ones, 1, Combine::kAdd), 1, 0, width);

  enum Mode : uint8_t { kCounts, kPresence, kWeightedCounts };
  const int mode = c.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == kPresence) y = minimum(y, 1);
  if (const std::vector<float> weights = c.reals("weights"); mode != kCounts && !weights.empty()) {
    if (weights.size() != indexes.size())
      invalid("there are ", weights.size(), " weights for ", indexes.size(), " n-grams");
    const Value blank = full(shape({width}), Type::kFloat32, 0);
    y = y * scatter_elements(blank, constant(indexes), constant(vector_of(weights)), 0);
  }
  return rank == 1 ? squeeze(y, {0}) : y;
}

const OperatorTable kTable = {
    {"StringConcat", 20, "", Wrap::kNothing, [](Context& c) -> Results { return join_strings(c.item(0), c.item(1)); }},
    {"StringNormalizer", 10, "case_change_action is_case_sensitive locale stopwords", Wrap::kNothing,
     string_normalizer},
    {"StringSplit", 20, "delimiter maxsplit", Wrap::kNothing, string_split},
    {"TfIdfVectorizer", 9,
     "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes pool_int64s pool_strings weights",
     Wrap::kNothing, tf_idf_vectorizer},
};

}  // namespace
}  // namespace mote::convert
