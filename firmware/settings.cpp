#include "firmware/settings.h"

#include <algorithm>
#include <charconv>
#include <sstream>

namespace mote::firmware {
namespace {

using Json = nlohmann::json;

std::string place_in(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return text_of("line ", std::ranges::count(before, '\n') + 1, ", column ", before.size() - before.rfind('\n'));
}

}  // namespace

struct Settings::File {
  Json root;
  std::string text;
  // Where each key starts.
  std::map<std::vector<std::string>, size_t> offsets;
};

Settings::Settings(const std::string& text, const std::vector<std::string>& keys) {
  constexpr int kDeepest = 8;
  if (text.find('\0') != std::string::npos) fail("this is not UTF-8 text");
  const auto file = std::make_shared<File>(File{.text = text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0)});
  std::istringstream stream(file->text);
  const auto last_read = [&] {
    return static_cast<size_t>(std::max<std::streamoff>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in), 1) -
                               1);
  };
  std::vector<std::string> path;
  const auto note_key = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepest) fail(place_in(file->text, last_read()), ": this is nested too deeply");
    if (event != Json::parse_event_t::key) return true;
    path.resize(static_cast<size_t>(depth));
    path.back() = parsed.get<std::string>();
    const size_t offset = file->text.rfind('"', last_read() - 1);
    if (!file->offsets.emplace(path, offset).second) {
      fail(place_in(file->text, offset), ": \"", path.back(), "\" is given twice");
    }
    return true;
  };
  try {
    file->root = Json::parse(stream, note_key);
  } catch (const Json::exception& error) {
    // The library's own prefix and position come before the first ": ", or else before "] ".
    const std::string message = error.what();
    const size_t cause = message.find(": ") != std::string::npos ? message.find(": ") : message.find("] ");
    fail(place_in(file->text, last_read()), ": ", message.substr(cause + 2));
  }
  file_ = file;
  object_ = &file->root;
  if (!object_->is_object()) fail(place_of(""), ": this is not a JSON object");
  check_keys(keys);
}

void Settings::check_keys(const std::vector<std::string>& keys) const {
  for (const auto& entry : object_->items()) {
    if (std::ranges::find(keys, entry.key()) == keys.end()) {
      fail(place_of(entry.key()), ": there is no key \"", entry.key(), "\". The keys are: ", joined(keys));
    }
  }
}

std::string Settings::place_of(const std::string& key) const {
  std::vector<std::string> path = path_;
  if (object_->is_object() && has(key)) path.push_back(key);
  return place_in(file_->text, path.empty() ? file_->text.find_first_not_of(" \t\r\n") : file_->offsets.at(path));
}

void Settings::refuse(const std::string& key, const std::string& wanted) const {
  fail(place_of(key), ": \"", key, has(key) ? "\" must be " : "\" is missing: it must be ", wanted);
}

const Json& Settings::value(const std::string& key, bool (Json::*is_right)() const noexcept, const char* wanted) const {
  if (!has(key) || !(object_->at(key).*is_right)()) refuse(key, wanted);
  return object_->at(key);
}

Settings Settings::object(const std::string& key, const std::vector<std::string>& keys) const {
  Settings inner = *this;
  inner.object_ = &value(key, &Json::is_object, ("an object with the keys " + joined(keys)).c_str());
  inner.path_.push_back(key);
  inner.check_keys(keys);
  return inner;
}

std::string Settings::text(const std::string& key) const { return value(key, &Json::is_string, "text"); }

std::vector<std::string> Settings::words(const std::string& key) const {
  const Json& list = value(key, &Json::is_array, "a list of words");
  if (list.empty() || !std::ranges::all_of(list, &Json::is_string)) refuse(key, "a list of words");
  return list;
}

double Settings::number(const std::string& key) const { return value(key, &Json::is_number, "a number"); }

uint64_t Settings::whole_number(const std::string& key) const {
  return value(key, &Json::is_number_unsigned, "a whole number");
}

uint32_t Settings::hexadecimal(const std::string& key) const {
  constexpr const char* kWanted = "32 bits as hexadecimal text, such as \"0x20000000\"";
  const std::string digits = value(key, &Json::is_string, kWanted);
  if (!digits.starts_with("0x") && !digits.starts_with("0X")) refuse(key, kWanted);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data() + 2, digits.data() + digits.size(), number, 16);
  if (error != std::errc() || end != digits.data() + digits.size()) refuse(key, kWanted);
  return number;
}

}  // namespace mote::firmware
