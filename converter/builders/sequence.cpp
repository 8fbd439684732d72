#include "converter/builders/sequence.h"

#include <algorithm>

#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/strings.h"

namespace mote::convert {
namespace {

// A split into more pieces than this is not worth a node for each.
constexpr int64_t kMaxSeparateElements = 256;

Value shapes_of(const Item& sequence) { return expect_sequence(sequence).parts.back(); }

// The elements end to end, as a tensor.
Item flat_of(Item sequence) {
  sequence.containers.clear();
  sequence.parts.pop_back();
  sequence.sequence = nullptr;
  return sequence;
}

Item assemble(Item flat, Value shapes, SequenceFacts facts) {
  flat.containers = {Container::kSequence};
  flat.parts.push_back(shapes);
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

// Joins sequences, padding their shapes with -1 to one width.
Item chain(const Items& sequences, std::optional<Items> elements = {}) {
  Value width = scalar(Type::kInt64, 0);
  int64_t rank = SequenceFacts::kNoElements;
  for (const Item& sequence : sequences) {
    width = maximum(width, size_along(shapes_of(sequence), 1));
    rank = common_rank(rank, element_rank(sequence));
  }
  Items flats;
  Values shapes;
  for (const Item& sequence : sequences) {
    const Value rows = shapes_of(sequence);
    const Value missing = width - size_along(rows, 1);
    flats.push_back(flat_of(sequence));
    shapes.push_back(missing.scalar() == 0
                         ? rows
                         : concat({rows, full(shape({size_along(rows, 0), missing}), Type::kInt64, -1)}, 1));
  }
  return assemble(concat_items(flats, 0), concat(shapes, 0), {.rank = rank, .elements = std::move(elements)});
}

Item singleton(const Item& element) {
  const Value x = expect_plain(element).parts[0];
  const int64_t rank = x->ranked ? x.rank() : SequenceFacts::kAnyRank;
  const Value count = x->ranked ? size_between(x, 0, rank) : reduce(Reduction::kProduct, shape_of(x), {0});
  return assemble(holding(element, reshape(x, {count})), unsqueeze(shape_of(x), {0}), {.rank = rank, .elements = {}});
}

// Elements [begin, end).
Item range_of(const Item& sequence, Value begin, Value end) {
  const Value sizes = reduce(Reduction::kProduct, abs(shapes_of(sequence)), {1}, false);
  const auto offset = [&](Value index) { return reduce(Reduction::kSum, slice(sizes, 0, 0, index), {0}); };
  const Value first = offset(begin);
  const Item flat = holding(flat_of(sequence), slice(sequence.parts[0], 0, first, offset(end)));
  return assemble(flat, slice(shapes_of(sequence), 0, begin, end), {.rank = element_rank(sequence), .elements = {}});
}

// Throwing lets an If that guards against an empty sequence take its result's rank from its other branch.
void expect_elements(const Item& sequence) {
  if (element_rank(sequence) == SequenceFacts::kNoElements) invalid("the sequence is empty");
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

}  // namespace

bool is_sequence(const Item& item) { return item.containers == std::vector{Container::kSequence}; }

const Item& expect_sequence(const Item& item) {
  if (!is_sequence(item)) invalid("expected a sequence of tensors, but found ", describe(item));
  return item;
}

int64_t element_rank(const Item& sequence) {
  if (sequence.sequence != nullptr) return sequence.sequence->rank;
  const Dim width = shapes_of(sequence).dim(1);
  return is_known(width) ? width : SequenceFacts::kAnyRank;
}

int64_t common_rank(int64_t a, int64_t b) {
  if (a == SequenceFacts::kNoElements) return b;
  return b == SequenceFacts::kNoElements || a == b ? a : SequenceFacts::kAnyRank;
}

Item empty_sequence(Type element) {
  const Item flat = element == Type::kString ? constant_item(vector_of(std::vector<std::string>()))
                                             : constant(Array::of_bytes(element, {0}, {}));
  return assemble(flat, constant<int64_t>({0, 0}, {}), {.rank = SequenceFacts::kNoElements, .elements = Items()});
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
  const Item one = range_of(sequence, index, index + 1);
  const Value row = merge_axes(shapes_of(one), 0, 2);
  const int64_t rank = element_rank(sequence);
  Value sizes = rank >= 0 ? gather(row, iota(rank)) : gather(row, true_positions(greater_equal(row, 0)));
  if (elements != nullptr && rank > 0) {
    // The sizes on which all elements agree stay known.
    std::vector<Extent> extents;
    for (int64_t axis = 0; axis < rank; ++axis) {
      const Value first = elements->front().parts[0];
      const bool agreed = std::all_of(elements->begin(), elements->end(),
                                      [&](const Item& other) { return other.parts[0].dim(axis) == first.dim(axis); });
      extents.emplace_back(agreed ? size_along(first, axis) : pick(sizes, 0, axis));
    }
    sizes = shape(extents);
  }
  return holding(flat_of(one), reshape(one.parts[0], sizes));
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
  return assemble(holding(x, flat), shapes, {.rank = data.rank() - (keep_axis ? 0 : 1), .elements = {}});
}

Item concat_sequence(const Item& sequence, int64_t axis, bool new_axis) {
  expect_elements(sequence);
  require(greater(length_of(sequence), 0), "the sequence is empty");
  if (const Items* known = elements_of(sequence); known != nullptr && !known->empty()) {
    Items pieces = *known;
    if (new_axis) {
      for (Item& piece : pieces) piece.parts[0] = unsqueeze(piece.parts[0], {axis});
    }
    return concat_items(pieces, axis);
  }

  if (element_rank(sequence) < 0) unsupported("the rank of the sequence's elements must be known at conversion");
  const int64_t rank = element_rank(sequence) + (new_axis ? 1 : 0);
  if (axis < -rank || axis >= rank) invalid("axis ", axis, " is out of range for rank ", rank);
  if (axis < 0) axis += rank;
  Value shapes = gather(shapes_of(sequence), iota(element_rank(sequence)), 1);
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

}  // namespace mote::convert
