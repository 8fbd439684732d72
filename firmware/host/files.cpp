#include "firmware/host/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>

#include "firmware/host/messages.h"

namespace mote::firmware {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot(const char* action, const std::string& path, int error_number = errno) {
  fail("cannot ", action, " ", path, ": ", std::strerror(error_number));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int number() const { return number_; }

 private:
  int number_;
};

bool write_all(const Descriptor& file, std::span<const uint8_t> bytes) {
  if (file.number() < 0) return false;
  while (!bytes.empty()) {
    const ssize_t written = write(file.number(), bytes.data(), std::min<size_t>(bytes.size(), 1 << 30));
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes = bytes.subspan(static_cast<size_t>(written));
  }
  return true;
}

fs::file_status status_of(const std::string& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

}  // namespace

convert::Bytes read_file(const std::string& path) {
  if (is_folder(path)) fail("cannot read ", path, ": it is a folder, not a file");
  const Descriptor file(open(path.c_str(), O_RDONLY));
  struct stat facts = {};
  if (file.number() < 0 || fstat(file.number(), &facts) != 0) cannot("read", path);
  if (static_cast<uint64_t>(facts.st_size) >= convert::Bytes().max_size()) cannot("read", path, EFBIG);

  // A pipe has no size, so read until the end whatever the size says.
  convert::Bytes bytes(static_cast<size_t>(facts.st_size) + 1);
  size_t size = 0;
  while (const ssize_t count = read(file.number(), &bytes[size], std::min<size_t>(bytes.size() - size, 1 << 30))) {
    if (count < 0 && errno != EINTR) cannot("read", path);
    if (count > 0) size += static_cast<size_t>(count);
    if (size == bytes.size()) bytes.resize(size * 2);
  }
  bytes.resize(size);
  return bytes;
}

std::string read_text(const std::string& path) {
  const convert::Bytes bytes = read_file(path);
  return {bytes.begin(), bytes.end()};
}

void read_part(const std::string& path, uint64_t offset, std::span<uint8_t> into) {
  const Descriptor file(open(path.c_str(), O_RDONLY));
  if (file.number() < 0) cannot("read", path);
  while (!into.empty()) {
    const ssize_t count =
        pread(file.number(), into.data(), std::min<size_t>(into.size(), 1 << 30), static_cast<off_t>(offset));
    if (count == 0) fail("cannot read ", path, ": it has become shorter");
    if (count < 0 && errno != EINTR) cannot("read", path);
    if (count < 0) continue;
    into = into.subspan(static_cast<size_t>(count));
    offset += static_cast<uint64_t>(count);
  }
}

void write_file(const std::string& path, std::span<const uint8_t> bytes) {
  if (is_folder(path)) fail("cannot write ", path, ": it is a folder, not a file");
  // Renaming over a device or a pipe would replace it.
  if (fs::is_other(status_of(path))) {
    if (!write_all(Descriptor(open(path.c_str(), O_WRONLY)), bytes)) cannot("write", path);
    return;
  }
  const std::string target = is_file(path) ? real_path(path) : path;
  const std::string partial = join_path(folder_of(target), text_of(".mote-", std::random_device()(), ".partial"));
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666));
  if (file.number() < 0) cannot("write", path);
  if (!write_all(file, bytes) || fsync(file.number()) != 0 || rename(partial.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(partial.c_str());
    cannot("write", path, cause);
  }
}

void write_file(const std::string& path, std::string_view text) {
  write_file(path, std::span(reinterpret_cast<const uint8_t*>(text.data()), text.size()));
}

void write_to_drive(const std::string& path, std::span<const uint8_t> bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (!write_all(file, bytes)) cannot("write", path);
  // This sends the bytes on their way, and fails as a rule, when the board restarts.
  fsync(file.number());
}

uint64_t size_of_file(const std::string& path) { return is_file(path) ? fs::file_size(path) : 0; }

bool is_file(const std::string& path) { return fs::is_regular_file(status_of(path)); }

bool is_folder(const std::string& path) { return fs::is_directory(status_of(path)); }

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) cannot("make the folder", path, error.value());
}

std::vector<std::string> list_folder(const std::string& path) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(path, error)) names.push_back(entry.path().filename().string());
  if (error) cannot("read the folder", path, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

std::string join_path(const std::string& folder, const std::string& name) { return (fs::path(folder) / name).string(); }

std::string folder_of(const std::string& path) {
  const std::string folder = fs::path(path).parent_path().string();
  return folder.empty() ? "." : folder;
}

std::string name_of_file(const std::string& path) {
  const fs::path whole(path);
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) cannot("find", path, error.value());
  return real.string();
}

TemporaryFolder::TemporaryFolder() {
  const char* parent = std::getenv("TMPDIR");
  path_ = join_path(parent && *parent ? parent : "/tmp", "mote-XXXXXX");
  if (!mkdtemp(path_.data())) cannot("make the folder", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace mote::firmware
