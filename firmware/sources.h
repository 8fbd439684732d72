// mote's own sources, as firmware is compiled from them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace mote::firmware {

std::vector<std::string_view> lines_of(std::string_view text);
// The name in an #include; empty for any other line.
std::string_view included_by(std::string_view line);

// A source is named by its path among them, such as "embedded/plan/executor.cpp", or by an absolute path.
class Sources {
 public:
  struct File {
    std::string path;
    std::string text;
    uint64_t hash = 0;
    std::vector<std::string> includes;
  };
  // By the name that includes each.
  using Files = std::map<std::string, const File*>;

  // No header declares what this defines, since it is the compiler that calls it.
  static constexpr const char* kArmAddition = "runtime/math/arm_addition.cpp";

  Sources();

  const std::vector<std::string>& include_folders() const { return include_folders_; }

  bool has(const std::string& name) { return find(name, "") != nullptr; }
  // The source and all that it includes, but for the compiler's own headers.
  Files read_by(const std::string& source);

  // The runtime's sources, by how likely each is to define what `user` needs besides slots: 0 if it is named after a
  // header that `user` reads, 1 if it is beside one, and otherwise 2.
  std::map<std::string, int> distances_from(const std::string& user);

  // For a fixed plan with these slots: all that it needs and a few more, found without a compiler.
  std::set<std::string> enough_for(const std::set<std::string>& slots);

 private:
  // Null for a header of the compiler's own.
  const File* find(const std::string& name, const std::string& beside);

  std::vector<std::string> include_folders_;
  std::vector<std::string> runtime_sources_;
  std::map<std::string, std::optional<File>> files_;
};

}  // namespace mote::firmware
