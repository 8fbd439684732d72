#include "converter/builders/container.h"

#include <algorithm>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/builders/sequence.h"
#include "converter/graph/graph.h"

namespace mote::convert {
namespace {

Values parts_of(const Items& items) {
  Values parts;
  for (const Item& item : items) parts.insert(parts.end(), item.parts.begin(), item.parts.end());
  return parts;
}

// Items like `kinds` made of the first parts, and then a tensor for each part that is left.
Items with_parts(Items kinds, const Values& parts) {
  auto part = parts.begin();
  for (Item& item : kinds) {
    for (Value& value : item.parts) value = *part++;
  }
  kinds.insert(kinds.end(), part, parts.end());
  return kinds;
}

void expect_as_many(const Items& a, const Items& b) {
  if (a.size() != b.size()) invalid("a subgraph gives ", b.size(), " values where ", a.size(), " are expected");
}

// Sequences keep one layout from iteration to iteration, which lets them grow in place.
Values loop_parts(Items items) {
  for (Item& item : items) {
    if (is_sequence(content_of(item))) item.parts.back() = padded_shapes(content_of(item));
  }
  return parts_of(items);
}

// Gives nothing when the body shows that `kinds` must be more general, and then makes them so.
std::optional<Items> try_loop(Value enter, Items& kinds, const ItemBody& body) {
  const Items assumed = kinds;
  bool changed = false;
  std::vector<bool> ends_optional(kinds.size());
  const Values outputs = loop(enter, loop_parts(assumed), [&](const Values& parts) {
    ItemIteration next = body(with_parts(assumed, parts));
    expect_as_many(kinds, next.variables);
    for (size_t i = 0; i < kinds.size(); ++i) {
      ends_optional[i] = is_optional(next.variables[i]);
      changed |= generalise(kinds[i], next.variables[i]);
      generalise(next.variables[i], kinds[i]);
    }
    const Values variables = changed ? parts : loop_parts(next.variables);
    return Iteration{.go_on = next.go_on, .variables = variables, .stacked = next.stacked};
  });
  if (changed) return std::nullopt;
  Items results = with_parts(kinds, outputs);
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (!ends_optional[i]) results[i] = required_content(results[i]);
  }
  return results;
}

}  // namespace

std::string describe(const Item& item) {
  std::string text;
  for (const Container container : item.containers) {
    if (container == Container::kOptional) text += "an optional of ";
    if (container == Container::kSequence) text += "a sequence of ";
    if (container == Container::kMap) text += text_of("a map from ", item.key, " to ");
  }
  return text_of(text.empty() ? "a tensor of " : text, item.element);
}

const Item& expect_plain(const Item& item) {
  if (!item.containers.empty()) invalid("expected a tensor, but found ", describe(item));
  return item;
}

bool is_optional(const Item& item) { return !item.containers.empty() && item.containers[0] == Container::kOptional; }

Item present_optional(Item content) {
  if (is_optional(content)) invalid("an optional cannot hold another");
  content.containers.insert(content.containers.begin(), Container::kOptional);
  content.parts.insert(content.parts.begin(), scalar(Type::kBool, 1));
  return content;
}

Item absent_optional(const OnnxType& content) {
  if (content.element == Type::kUndefined) invalid("the optional's type is not given");
  Item filler;
  if (content.containers.empty()) {
    // The declared sizes let a value that is merged with this one keep its own.
    Ints dims;
    for (const OnnxDim& dim : content.shape.value_or(std::vector<OnnxDim>()))
      dims.push_back(std::max<int64_t>(dim.size, 0));
    filler = content.element == Type::kString ? constant_item(vector_of(std::vector<std::string>{""}))
                                              : scalar(content.element, 0);
    filler.parts[0] = full(constant(dims), filler.parts[0].type(), 0);
  } else if (content.containers == std::vector{Container::kSequence}) {
    filler = empty_sequence(content.element);
  } else {
    unsupported("an optional may hold only a tensor or a sequence of tensors");
  }
  Item optional = present_optional(filler);
  optional.parts[0] = scalar(Type::kBool, 0);
  return optional;
}

Item content_of(Item item) {
  if (is_optional(item)) {
    item.containers.erase(item.containers.begin());
    item.parts.erase(item.parts.begin());
  }
  return item;
}

Item required_content(const Item& item) {
  if (is_optional(item)) require(item.parts[0], "the optional is empty");
  return content_of(item);
}

bool generalise(Item& item, const Item& other) {
  const Item mine = content_of(item);
  const Item theirs = content_of(other);
  if (mine.containers != theirs.containers || mine.element != theirs.element || mine.key != theirs.key) {
    invalid("one value cannot be both ", describe(item), " and ", describe(other));
  }
  bool changed = is_optional(other) && !is_optional(item);
  if (changed) item = present_optional(item);
  if (is_sequence(mine)) {
    const RankSet ranks = element_ranks(mine) | element_ranks(theirs);
    changed = changed || ranks != element_ranks(mine);
    item.sequence = std::make_shared<SequenceFacts>(SequenceFacts{.ranks = ranks, .elements = {}});
  }
  return changed;
}

Items loop_items(Value enter, const Items& initial, const ItemBody& body) {
  Items kinds = initial;
  for (Item& kind : kinds) generalise(kind, kind);
  for (;;) {
    Block block;
    std::optional<Items> results;
    Graph::active().build_in(block, [&] { results = try_loop(enter, kinds, body); });
    if (!results) continue;
    Graph::active().append(std::move(block));
    return *results;
  }
}

Items rehearse(const std::function<Items()>& body) {
  Block discarded;
  Items results;
  Graph::active().build_in(discarded, [&] { results = body(); });
  return results;
}

}  // namespace mote::convert
