// A JSON file that people edit. Every complaint about it gives the line and the column.
#pragma once

#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "firmware/host/messages.h"

namespace mote::firmware {

// One object in the file.
class Settings {
 public:
  // Throws unless the text is an object that has no keys but these.
  Settings(const std::string& text, const std::vector<std::string>& keys);

  bool has(const std::string& key) const { return object_->contains(key); }

  // These throw when the key is missing, or its value is of another kind.
  Settings object(const std::string& key, const std::vector<std::string>& keys) const;
  std::string text(const std::string& key) const;
  std::vector<std::string> words(const std::string& key) const;
  double number(const std::string& key) const;
  uint64_t whole_number(const std::string& key) const;
  // From text such as "0x20000000".
  uint32_t hexadecimal(const std::string& key) const;

  // As "line 3, column 5": where the key is or, if it is missing, this object.
  std::string place_of(const std::string& key) const;
  [[noreturn]] void refuse(const std::string& key, const std::string& wanted) const;

 private:
  struct File;

  void check_keys(const std::vector<std::string>& keys) const;
  const nlohmann::json& value(const std::string& key, bool (nlohmann::json::*is_right)() const noexcept,
                              const char* wanted) const;

  std::shared_ptr<const File> file_;
  const nlohmann::json* object_ = nullptr;
  // The keys that lead here.
  std::vector<std::string> path_;
};

}  // namespace mote::firmware
