// Files and folders. Failures throw convert::Error, naming the path.
#pragma once

#include <string>
#include <string_view>

#include "converter/host/array.h"

namespace mote::firmware {

convert::Bytes read_file(const std::string& path);
std::string read_text(const std::string& path);
// Fills `into`, from a regular file.
void read_part(const std::string& path, uint64_t offset, std::span<uint8_t> into);

// Whatever stops it, the path holds either its old contents or all of the new.
void write_file(const std::string& path, std::span<const uint8_t> bytes);
void write_file(const std::string& path, std::string_view text);
// For a boot loader's drive, which is gone as soon as it has the last byte, and so before a file could be renamed.
void write_to_drive(const std::string& path, std::span<const uint8_t> bytes);

// 0 when it is not a file.
uint64_t size_of_file(const std::string& path);
bool is_file(const std::string& path);
bool is_folder(const std::string& path);
// With its parents; it may exist already.
void make_folder(const std::string& path);
// The names in a folder, sorted.
std::vector<std::string> list_folder(const std::string& path);

std::string join_path(const std::string& folder, const std::string& name);
// "." for a bare name.
std::string folder_of(const std::string& path);
std::string name_of_file(const std::string& path);
// Absolute, with symbolic links followed.
std::string real_path(const std::string& path);

// A new, empty folder, removed with all that it holds when this is destroyed.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace mote::firmware
