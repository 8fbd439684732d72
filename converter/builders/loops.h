#pragma once

#include <functional>

#include "converter/graph/node.h"

namespace mote::convert {

// Calls `body` with each int64 index below the scalar `count`. It returns the variables' next values and then any
// values to stack; so does this, for the last iteration and for all of them.
Values repeat(Value count, const Values& initial,
              const std::function<Values(Value index, const Values& variables)>& body);

}  // namespace mote::convert
