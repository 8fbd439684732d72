#pragma once

#include "converter/import/context.h"

namespace mote::convert {

// Lowers this node's attributes as those of a standard operator's newest entry, on other inputs.
Items lower_as(Context c, std::string_view name, Items inputs);
// The same, for the first output alone.
Value as_operator(const Context& c, std::string_view name, Items inputs);

}  // namespace mote::convert
