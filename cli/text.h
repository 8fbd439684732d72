// What the command shows on a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mote::cli {

// Writes a line to standard output.
void print_line(const std::string& line = "");
// Tells the user, on standard error, of something done on their behalf.
void print_note(const std::string& note);
void print_warning(const std::string& warning);

// With control characters and invalid UTF-8 escaped: names in a model are data, and must not drive the terminal.
std::string printable(const std::string& text);
std::string lower_case(std::string text);
// On one line, with its middle left out when it is too long for a column.
std::string shortened(std::string text);
std::string fixed(double number, int decimals);
// "512 B", "26.3 KB", "4.75 MB", in powers of 1000.
std::string byte_size(uint64_t bytes);
std::string percent(double part, double whole);

// Prints rows in columns. `alignment` has 'l' or 'r' for each column.
void print_table(const std::vector<std::vector<std::string>>& rows, const std::string& alignment);

// Draws on standard error when that is a terminal, and wipes itself when destroyed.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const std::string& stage, size_t done, size_t total);

 private:
  bool drawn_ = false;
};

}  // namespace mote::cli
