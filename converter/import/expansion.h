// The limit on how far a model may grow as its functions are inlined.
#pragma once

#include "converter/import/catalog.h"
#include "converter/import/order.h"

namespace mote::convert {

// Counts a function's nodes at each call. The importer also counts a node each time that it lowers it again.
inline constexpr size_t kMostNodesInlined = 2'000'000;

[[noreturn]] void refuse_expansion();

// Throws if inlining would pass the limit, in time that is linear in the file.
void check_expansion(const OnnxModel& model, const Catalog& catalog, Orders& orders);

}  // namespace mote::convert
