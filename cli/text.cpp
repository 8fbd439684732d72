#include "cli/text.h"

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "converter/data/utf8.h"
#include "firmware/host/host.h"

namespace mote::cli {
namespace {

constexpr const char* kWipeLine = "\r\x1b[K";

size_t columns_of(const std::string& text) {
  return static_cast<size_t>(std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; }));
}

}  // namespace

void print_line(const std::string& line) { std::puts(printable(line).c_str()); }

void print_note(const std::string& note) { std::fprintf(stderr, "note: %s\n", printable(note).c_str()); }

void print_warning(const std::string& warning) { std::fprintf(stderr, "warning: %s\n", printable(warning).c_str()); }

std::string printable(const std::string& text) {
  std::string shown;
  for (std::string_view rest = text; !rest.empty();) {
    const auto byte = static_cast<uint8_t>(rest[0]);
    const char32_t point = convert::take_code_point(rest);
    if (point == '\n' || (point >= ' ' && point < 0x7f) || (point >= 0xa0 && point != convert::kInvalidCodePoint)) {
      convert::append_code_point(shown, point);
    } else {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\x%02x",
                    point == convert::kInvalidCodePoint ? byte : static_cast<uint8_t>(point));
      shown += escape;
    }
  }
  return shown;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string shortened(std::string text) {
  constexpr size_t kKept = 24;
  std::replace(text.begin(), text.end(), '\n', ' ');
  if (text.size() <= 2 * kKept + 3) return text;
  const auto boundary = [&](size_t at) {
    while (at != 0 && (text[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return text.substr(0, boundary(kKept)) + "..." + text.substr(boundary(text.size() - kKept));
}

std::string fixed(double number, int decimals) {
  char text[64];
  std::snprintf(text, sizeof text, "%.*f", decimals, number);
  return text;
}

std::string byte_size(uint64_t bytes) {
  if (bytes < 1000) return std::to_string(bytes) + " B";
  double size = static_cast<double>(bytes) / 1000;
  const char* unit = "KMGT";
  for (; size >= 999.5 && unit[1] != '\0'; ++unit) size /= 1000;
  return fixed(size, size < 9.995 ? 2 : size < 99.95 ? 1 : 0) + " " + *unit + "B";
}

std::string percent(double part, double whole) { return fixed(whole > 0 ? 100 * part / whole : 0, 1) + "%"; }

void print_table(const std::vector<std::vector<std::string>>& rows, const std::string& alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - columns_of(cell), ' ');
      line += "  " + (alignment[i] == 'r' ? padding + cell : cell + padding);
    }
    print_line(line.erase(line.find_last_not_of(' ') + 1));
  }
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(kWipeLine, stderr);
}

void ProgressBar::show(const std::string& stage, size_t done, size_t total) {
  constexpr size_t kWidth = 30;
  if (total == 0 || !firmware::errors_go_to_terminal()) return;
  const std::string bar(std::min(done, total) * kWidth / total, '#');
  std::fprintf(stderr, "%s%s [%-*s] %zu/%zu", kWipeLine, stage.c_str(), int{kWidth}, bar.c_str(), done, total);
  drawn_ = true;
}

}  // namespace mote::cli
