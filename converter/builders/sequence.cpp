#include "converter/builders/sequence.h"

#include <algorithm>
#include <bit>

#include "converter/builders/axes.h"
#include "converter/builders/choice.h"
#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/builders/ranks.h"
#include "converter/builders/reduction.h"
#include "converter/builders/strings.h"

namespace mote::convert {
namespace {

// A split into more pieces than this is not worth a node for each.
constexpr int64_t kMaxSeparateElements = 256;

Value shapes_of(const Item& sequence) { return expect_sequence(sequence).parts.back(); }
Value starts_of(const Item& sequence) { return expect_sequence(sequence).parts.end()[-2]; }

Value starts_from(Value shapes) {
  return cumulate(Combine::kAdd, reduce(Reduction::kProduct, abs(shapes), {1}, false), 0, true, false);
}

RankSet only(int64_t rank) { return RankSet().set(static_cast<size_t>(rank)); }

int64_t highest(RankSet ranks) { return std::max<int64_t>(std::bit_width(ranks.to_ulong()), 1) - 1; }

// The elements end to end, as a tensor.
Item flat_of(Item sequence) {
  sequence.containers.clear();
  sequence.parts.resize(sequence.parts.size() - 2);
  sequence.sequence = nullptr;
  return sequence;
}

Item assemble(Item flat, Value starts, Value shapes, SequenceFacts facts) {
  flat.containers = {Container::kSequence};
  flat.parts.insert(flat.parts.end(), {starts, shapes});
  flat.sequence = std::make_shared<SequenceFacts>(std::move(facts));
  return flat;
}

// The same kind of tensor with other elements; for strings, other row numbers.
Item holding(Item kind, Value elements) {
  kind.parts[0] = elements;
  return kind;
}

Item concat_items(Items items, int64_t axis) {
  std::vector<Item*> sharers;
  for (Item& item : items) {
    if (item.element != items[0].element) invalid("a sequence of ", items[0].element, " cannot hold ", item.element);
    sharers.push_back(&item);
  }
  if (items[0].is_strings()) share_string_table(sharers);
  Values pieces;
  for (const Item& item : items) pieces.push_back(item.parts[0]);
  return holding(items[0], concat(pieces, axis));
}

// Null when they are not known one by one.
const Items* elements_of(const Item& sequence) {
  const auto& facts = expect_sequence(sequence).sequence;
  return facts != nullptr && facts->elements ? &*facts->elements : nullptr;
}

Value padded_to(Value shapes, int64_t width) {
  if (shapes.dim(1) == width) return shapes;
  const Value length = size_along(shapes, 0);
  const Value padding = full(shape({length, static_cast<double>(width) - size_along(shapes, 1)}), Type::kInt64, -1);
  return reshape(concat({shapes, padding}, 1), {length, width});
}

Item chain(const Items& sequences, std::optional<Items> elements = {}) {
  RankSet ranks;
  for (const Item& sequence : sequences) ranks |= element_ranks(sequence);
  Items flats;
  Values starts;
  Values shapes;
  Value before;
  for (const Item& sequence : sequences) {
    flats.push_back(flat_of(sequence));
    starts.push_back(before ? starts_of(sequence) + before : starts_of(sequence));
    shapes.push_back(padded_to(shapes_of(sequence), highest(ranks)));
    const Value count = size_along(sequence.parts[0], 0);
    before = before ? before + count : count;
  }
  const Item flat = concat_items(flats, 0);
  const Value all_starts = concat(starts, 0);
  return assemble(flat, all_starts, concat(shapes, 0), {.ranks = ranks, .elements = std::move(elements)});
}

Item singleton(const Item& element) {
  const Value x = expect_plain(element).parts[0];
  RankSet ranks;
  for (const Dims& dims : possible_shapes(x)) ranks.set(dims.size());
  return assemble(holding(element, flat(x)), constant(Ints{0}), unsqueeze(shape_of(x), {0}),
                  {.ranks = ranks, .elements = {}});
}

// Elements [begin, end).
Item range_of(const Item& sequence, Value begin, Value end) {
  const Value bounds = shape({starts_of(sequence), size_along(sequence.parts[0], 0)});
  const Value first = gather(bounds, begin);
  const Item flat = holding(flat_of(sequence), slice(sequence.parts[0], 0, first, gather(bounds, end)));
  const Value starts = slice(starts_of(sequence), 0, begin, end) - first;
  return assemble(flat, starts, slice(shapes_of(sequence), 0, begin, end),
                  {.ranks = element_ranks(sequence), .elements = {}});
}

// The sizes on which all elements of one rank agree stay known.
Shapes element_shapes(const Item& sequence) {
  Shapes shapes;
  if (const Items* elements = elements_of(sequence)) {
    for (const Item& element : *elements) {
      for (const Dims& dims : possible_shapes(element.parts[0])) include(shapes, dims);
    }
    return shapes;
  }
  for (size_t rank = 0; rank <= kMaxRank; ++rank) {
    if (element_ranks(sequence)[rank]) shapes.push_back(unknown_dims(rank));
  }
  return shapes;
}

// Throwing lets an If that guards against an empty sequence take its result's rank from its other branch.
void expect_elements(const Item& sequence) {
  if (element_ranks(sequence).none()) invalid("the sequence is empty");
}

// Counted from the start. `beyond` is 1 where the place after the last element is allowed.
Value checked_position(const Item& sequence, Value position, int beyond) {
  if (!is_integer(position.type())) invalid("a position must be an integer, not ", position.type());
  const Value length = length_of(sequence);
  const Value given = reshape(cast(position, Type::kInt64), shape({}));
  require(greater_equal(given, -length) & less(given, length + beyond), "the position is outside the sequence");
  return where(less(given, 0), given + length, given);
}

// Where each line of [outer, length] lies when the second axis is cut into `lengths` and the pieces put end to end.
Value places_in_pieces(Value outer, Value length, Value lengths) {
  const Value ends = cumulative_sum(lengths, 0);
  const Value blank = full(shape({length + 1}), Type::kInt64, 0);
  const Value cuts = scatter_elements(blank, ends, full(shape_of(ends), Type::kInt64, 1), 0, Combine::kAdd);
  const Value piece = slice(cumulative_sum(cuts, 0), 0, 0, length);
  const Value start = gather(ends - lengths, piece);
  const Value first_line = start * outer + iota(length) - start;
  return merge_axes(unsqueeze(iota(outer), {1}) * gather(lengths, piece) + first_line, 0, 2);
}

Value product_of(Value sizes, int64_t begin, int64_t end) {
  return reduce(Reduction::kProduct, slice(sizes, 0, begin, end), {0}, false);
}

Item concat_of_rank(const Item& sequence, int64_t element_rank, int64_t axis, bool new_axis) {
  const int64_t rank = element_rank + (new_axis ? 1 : 0);
  if (axis < -rank || axis >= rank) invalid("axis ", axis, " is out of range for rank ", rank);
  if (axis < 0) axis += rank;
  Value shapes = gather(shapes_of(sequence), iota(element_rank), 1);
  if (element_ranks(sequence).count() > 1) {
    const Value ranks = reduce(Reduction::kSum, cast(greater_equal(shapes_of(sequence), 0), Type::kInt64), {1});
    require(equal(ranks, static_cast<double>(element_rank)), "the elements differ in rank");
  }
  if (new_axis) {
    const Value ones = full(shape({size_along(shapes, 0), 1}), Type::kInt64, 1);
    shapes = concat({slice(shapes, 1, 0, axis), ones, slice(shapes, 1, axis, rank)}, 1);
  }
  const Value on_axis = equal(iota(rank), static_cast<double>(axis));
  const Value first = pick(shapes, 0, 0);
  require(on_axis | equal(shapes, first), "the elements' shapes differ on another axis than the one joined");
  const Value lengths = pick(shapes, 1, axis);
  const Value length = reduce(Reduction::kSum, lengths, {0}, false);
  const Value outer = product_of(first, 0, axis);
  Value joined = sequence.parts[0];
  if (axis != 0) {
    const Value lines = reshape(joined, {outer * length, product_of(first, axis + 1, rank)});
    joined = gather(lines, places_in_pieces(outer, length, lengths));
  }
  return holding(flat_of(sequence), reshape(joined, where(on_axis, length, first)));
}

}  // namespace

bool is_sequence(const Item& item) { return item.containers == std::vector{Container::kSequence}; }

const Item& expect_sequence(const Item& item) {
  if (!is_sequence(item)) invalid("expected a sequence of tensors, but found ", describe(item));
  return item;
}

RankSet element_ranks(const Item& sequence) {
  if (sequence.sequence != nullptr) return sequence.sequence->ranks;
  const Dim width = shapes_of(sequence).dim(1);
  return is_known(width) && width <= kMaxRank ? only(width) : RankSet().set();
}

Value padded_shapes(const Item& sequence) { return padded_to(shapes_of(sequence), highest(element_ranks(sequence))); }

Item from_port(Item item) {
  if (is_sequence(content_of(item))) item.parts.insert(item.parts.end() - 1, starts_from(item.parts.back()));
  return item;
}

Values port_parts(Item item) {
  if (is_sequence(content_of(item))) item.parts.erase(item.parts.end() - 2);
  return item.parts;
}

Item empty_sequence(Type element) {
  const Item flat = element == Type::kString ? constant_item(vector_of(std::vector<std::string>()))
                                             : constant(Array::of_bytes(element, {0}, {}));
  return assemble(flat, constant(Ints{}), constant<int64_t>({0, 0}, {}), {.ranks = {}, .elements = Items()});
}

Item sequence_of(const Items& elements) {
  Items singletons;
  for (const Item& element : elements) singletons.push_back(singleton(element));
  return chain(singletons, elements);
}

Value length_of(const Item& sequence) {
  const Items* elements = elements_of(sequence);
  return elements != nullptr ? constant<int64_t>({}, {std::ssize(*elements)}) : size_along(shapes_of(sequence), 0);
}

Item element_at(const Item& sequence, Value position) {
  expect_elements(sequence);
  const Value index = checked_position(sequence, position, 0);
  const Items* elements = elements_of(sequence);
  if (const std::optional<double> known = index.scalar();
      elements != nullptr && known >= 0 && known < std::ssize(*elements)) {
    return (*elements)[static_cast<size_t>(*known)];
  }
  const Value row = gather(shapes_of(sequence), index);
  const Shapes shapes = element_shapes(sequence);
  const Value sizes =
      gather(row, shapes.size() == 1 ? iota(int64_t{std::ssize(shapes[0])}) : true_positions(greater_equal(row, 0)));
  const Value first = gather(starts_of(sequence), index);
  const Value elements_in_line = slice(sequence.parts[0], 0, first, first + reduce(Reduction::kProduct, sizes, {0}));
  return holding(flat_of(sequence), reshape_to_one_of(elements_in_line, sizes, shapes));
}

Item with_element(const Item& sequence, const Item& element, Value position) {
  if (element.element != expect_sequence(sequence).element)
    invalid(describe(sequence), " cannot hold ", describe(element));
  const Value length = length_of(sequence);
  const Value index = position ? checked_position(sequence, position, 1) : length;
  const Items* known = elements_of(sequence);
  if (known != nullptr && index.scalar() >= 0 && index.scalar() <= std::ssize(*known) &&
      known->size() < kMaxSeparateElements) {
    Items elements = *known;
    elements.insert(elements.begin() + static_cast<ptrdiff_t>(*index.scalar()), element);
    return sequence_of(elements);
  }
  if (index == length) return chain({sequence, singleton(element)});
  return chain(
      {range_of(sequence, scalar(Type::kInt64, 0), index), singleton(element), range_of(sequence, index, length)});
}

Item without_element(const Item& sequence, Value position) {
  const Value index = checked_position(sequence, position, 0);
  const Items* known = elements_of(sequence);
  if (known != nullptr && index.scalar() >= 0 && index.scalar() < std::ssize(*known)) {
    Items elements = *known;
    elements.erase(elements.begin() + static_cast<ptrdiff_t>(*index.scalar()));
    return elements.empty() ? empty_sequence(sequence.element) : sequence_of(elements);
  }
  return chain(
      {range_of(sequence, scalar(Type::kInt64, 0), index), range_of(sequence, index + 1, length_of(sequence))});
}

Item split_to_sequence(const Item& x, int64_t axis, Value lengths, bool keep_axis) {
  const Value data = expect_plain(x).parts[0];
  axis = data.axis(axis);
  const Value length = size_along(data, axis);
  require(greater_equal(lengths, 0), "a piece has a negative length");
  require(equal(reduce(Reduction::kSum, lengths, {0}), length), "the pieces' lengths do not add up to the axis");

  if (lengths.is_static() && lengths.dim(0) > 0 && lengths.dim(0) <= kMaxSeparateElements) {
    Items pieces;
    Value start = scalar(Type::kInt64, 0);
    for (int64_t i = 0; i < lengths.dim(0); ++i) {
      const Value end = start + pick(lengths, 0, i);
      pieces.push_back(holding(x, keep_axis ? slice(data, axis, start, end) : gather(data, start, axis)));
      start = end;
    }
    return sequence_of(pieces);
  }

  const Value lines = reshape(data, {size_between(data, 0, axis + 1), size_between(data, axis + 1, data.rank())});
  const Value places = places_in_pieces(size_between(data, 0, axis), length, lengths);
  const Value flat = merge_axes(scatter_nd(lines, unsqueeze(places, {1}), lines), 0, 2);
  Value shapes = where(equal(iota(data.rank()), static_cast<double>(axis)), unsqueeze(lengths, {1}), shape_of(data));
  if (!keep_axis) shapes = concat({slice(shapes, 1, 0, axis), slice(shapes, 1, axis + 1, data.rank())}, 1);
  return assemble(holding(x, flat), starts_from(shapes), shapes,
                  {.ranks = only(data.rank() - (keep_axis ? 0 : 1)), .elements = {}});
}

Item concat_sequence(const Item& sequence, int64_t axis, bool new_axis) {
  expect_elements(sequence);
  require(greater(length_of(sequence), 0), "the sequence is empty");
  if (const Items* known = elements_of(sequence);
      known != nullptr && !known->empty() && element_ranks(sequence).count() == 1) {
    Items pieces = *known;
    if (new_axis) {
      for (Item& piece : pieces) piece.parts[0] = unsqueeze(piece.parts[0], {axis});
    }
    return concat_items(pieces, axis);
  }

  return for_each_rank(element_at(sequence, scalar(Type::kInt64, 0)).parts[0],
                       [&](Value first) { return concat_of_rank(sequence, first.rank(), axis, new_axis); });
}

}  // namespace mote::convert
