// Says what a file really is, when it is not what was asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace mote::convert {

// How much of a file's start these functions need.
inline constexpr size_t kIdentifyingBytes = 4096;

bool is_mote_file(std::span<const uint8_t> file);
bool is_git_lfs_pointer(std::span<const uint8_t> file);

// Completes "the file is ...", with what to do about it, for the kinds that people mistake for an ONNX model.
std::optional<std::string> describe_foreign_file(std::span<const uint8_t> file);

}  // namespace mote::convert
