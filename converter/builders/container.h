// Optionals, and loops over items of any kind.
#pragma once

#include <functional>

#include "converter/graph/item.h"

namespace mote::convert {

// As "an optional sequence of float32".
std::string describe(const Item& item);
// Throws unless the item is a tensor, of numbers or of strings.
const Item& expect_plain(const Item& item);

bool is_optional(const Item& item);
Item present_optional(Item content);
Item absent_optional(const OnnxType& content);
// What an optional holds, which means nothing when it is absent. Any other item is its own content.
Item content_of(Item item);
// As content_of, but fails the run when the optional is absent.
Item required_content(const Item& item);

// Makes `item` a kind that `other` can be too, where control flow joins them: an optional if that is one, and with only
// the facts that hold for both. Returns whether its kind or ranks changed, and throws when the two cannot be joined.
bool generalise(Item& item, const Item& other);

struct ItemIteration {
  Value go_on;
  Items variables;
  Values stacked;
};

using ItemBody = std::function<ItemIteration(const Items& variables)>;

// As `loop`. A variable may start as an optional and go on as its content.
Items loop_items(Value enter, const Items& initial, const ItemBody& body);

// Calls `body` for the kinds and types of its results alone: nothing that it emits is run.
Items rehearse(const std::function<Items()>& body);

}  // namespace mote::convert
