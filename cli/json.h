#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

namespace mote::cli {

using Json = nlohmann::ordered_json;

// Bytes in a model's names that are not UTF-8 become U+FFFD, since JSON cannot hold them.
inline void print_json(const Json& json) {
  std::puts(json.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace mote::cli
