#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// What a kRecurrent node computes, in int8. Its weights must be static, finite and float32.
Values int8_recurrence(const Node& layer);

}  // namespace mote::convert
