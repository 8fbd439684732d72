// A classifier's outputs as plain arrays: the values of a ZipMap, or for strings their numbers among its labels.
#pragma once

#include <optional>

#include "converter/host/session.h"

namespace mote::firmware {

// Set when the output is strings from a constant list, or maps of numbers with constant keys: that list or those keys.
std::optional<convert::Array> labels_of(const convert::Session& session, uint32_t output);

}  // namespace mote::firmware
