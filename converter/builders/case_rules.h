// Unicode's one-to-one case mappings, as the map_characters kernel takes them: first, last, stride and shift.
#pragma once

#include <cstdint>
#include <vector>

namespace mote::convert {

std::vector<int32_t> lower_case_rules();
std::vector<int32_t> upper_case_rules();

}  // namespace mote::convert
