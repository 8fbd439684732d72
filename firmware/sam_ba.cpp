// Talks to Arduino's boot loader as Arduino's own bossac does (src/Samba.cpp in arduino/BOSSA), since the bossac that
// distributions have does not know the nRF52840. Commands are text that ends in "#", and answers end in "\n\r".
//
// That boot loader counts addresses from its own end, so none can reach it. Others that speak the same language do
// not, which is why nothing is erased until the chip has been identified.
#include <chrono>
#include <cstdio>
#include <thread>

#include "firmware/bytes.h"
#include "firmware/programmer.h"

namespace mote::firmware {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kGreetingPatience = 1s;
constexpr auto kRestartPatience = 6s;
constexpr auto kFlashPatience = 30s;
// The boot loader needs a command and its data in separate USB packets.
constexpr auto kBetweenPackets = 10ms;
constexpr size_t kPageBytes = 4096;
// Where bossac puts a page in the boot loader's buffer.
constexpr size_t kStaging = 0x34;

std::string hex(size_t number) {
  char text[9];
  std::snprintf(text, sizeof text, "%08X", static_cast<unsigned>(number));
  return text;
}

class BootLoader {
 public:
  explicit BootLoader(const std::string& port) : port_(port), channel_(open_serial_port(port, 115200)) {}

  // False when something else is on the port.
  bool greet() {
    ask("N#", kGreetingPatience);
    return ask("V#", kGreetingPatience).value_or("").find("[Arduino:") != std::string::npos;
  }

  void program(const Board& board, std::span<const uint8_t> binary) {
    const std::string chip = ask("I#", kGreetingPatience).value_or("");
    if (chip != board.sam_ba->chip) {
      fail("the boot loader on ", port_, " is not that of ", board.name, ": its chip is \"", chip, "\", not ",
           board.sam_ba->chip);
    }
    order("X" + hex(0) + "#");
    for (size_t at = 0; at < binary.size(); at += kPageBytes) {
      convert::Bytes page(kPageBytes, 0xff);
      std::copy_n(&binary[at], std::min(kPageBytes, binary.size() - at), page.begin());
      send(bytes_of(text_of("S", hex(kStaging), ",", hex(kPageBytes), "#")));
      send(page);
      order(text_of("Y", hex(kStaging), ",0#"));
      order(text_of("Y", hex(at), ",", hex(kPageBytes), "#"));
    }
    send(bytes_of("K#"));
  }

 private:
  void send(std::span<const uint8_t> bytes) {
    channel_->write(bytes);
    std::this_thread::sleep_for(kBetweenPackets);
  }

  std::optional<std::string> ask(const std::string& command, std::chrono::milliseconds patience) {
    channel_->write(bytes_of(command));
    std::string answer;
    for (const auto deadline = Clock::now() + patience; Clock::now() < deadline && !channel_->ended();) {
      uint8_t byte = 0;
      // Some of its texts are followed by their zero byte.
      if (channel_->read({&byte, 1}, 50) != 0 && byte != 0) answer += static_cast<char>(byte);
      if (answer.ends_with("\n\r")) return answer.substr(0, answer.size() - 2);
    }
    return {};
  }

  // It answers with the command's letter once it has done the work.
  void order(const std::string& command) {
    if (ask(command, kFlashPatience) != command.substr(0, 1)) {
      fail("the boot loader on ", port_, " did not carry out ", command,
           ", so the image is incomplete: flash it again");
    }
  }

  std::string port_;
  std::unique_ptr<Channel> channel_;
};

std::optional<BootLoader> try_port(const std::string& port) {
  BootLoader loader(port);
  return loader.greet() ? std::optional(std::move(loader)) : std::nullopt;
}

// An Arduino sketch starts the boot loader when its port is closed at 1200 baud.
BootLoader leave_sketch(const Board& board, const std::function<std::string()>& find_port) {
  const std::string port = find_port();
  open_serial_port(port, 1200);
  for (const auto deadline = Clock::now() + kRestartPatience; Clock::now() < deadline;) {
    std::this_thread::sleep_for(500ms);
    try {
      if (auto loader = try_port(find_port())) return std::move(*loader);
    } catch (const convert::Error&) {  // NOLINT(bugprone-empty-catch): the port is gone while the board restarts
    }
  }
  fail("no boot loader answers on ", port, ". ", board.to_flash, ".");
}

}  // namespace

void flash_by_sam_ba(const Board& board, std::span<const uint8_t> binary,
                     const std::function<std::string()>& find_port) {
  std::optional<BootLoader> loader = try_port(find_port());
  if (!loader) loader = leave_sketch(board, find_port);
  loader->program(board, binary);
}

}  // namespace mote::firmware
