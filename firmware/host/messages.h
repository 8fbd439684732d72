#pragma once

#include "converter/data/messages.h"

namespace mote::firmware {

using convert::about;
using convert::joined;
using convert::text_of;

// Something that the user gave is wrong, or a tool failed.
template <class... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  convert::bad_input(pieces...);
}

}  // namespace mote::firmware
