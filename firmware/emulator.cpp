// An adapter in embedded/emulators writes what the board's serial port sends to its standard output. On its standard
// input it gets messages: a letter, a 32-bit little-endian length, and that many bytes.
#include "firmware/emulator.h"

#include <algorithm>
#include <exception>

#include "firmware/bytes.h"

namespace mote::firmware {
namespace {

enum class Message : uint8_t {
  // The board's folder. It comes first, and once.
  kBoard = 'B',
  // The origin of flash as a word, and what it holds. The board starts from a reset.
  kImage = 'I',
  // Bytes for the serial port.
  kData = 'D',
  // Nothing. The board is not needed until the next image.
  kStop = 'S',
};

// Without a window, Renode would offer its monitor on a TCP port unless it is given a negative one of its own.
const EmulatorKind kKinds[] = {
    {"qemu", "QEMU", false, {}, nullptr},
    {"renode", "Renode", false, {"renode", "--disable-gui", "--hide-log", "--port=-2"}, "renode.py"},
    {"rp2040js", "rp2040js", true, {"node"}, "rp2040js.mjs"},
};

std::unique_ptr<Channel> start_qemu(const Image& image) {
  CommandLine command = image.board().qemu;
  require_tool(command[0]);
  // With -icount, time is counted in instructions. The multiplexer is there for its buffer, which makes the UART many
  // times faster, and has an escape character that no byte equals.
  command.insert(command.end(), {"-display", "none", "-monitor", "none", "-nodefaults", "-icount",
                                 "shift=0,align=off,sleep=off", "-chardev", "stdio,id=uart,mux=on,signal=off", "-echr",
                                 "256", "-serial", "chardev:uart", "-kernel", image.elf()});
  return open_process(command);
}

}  // namespace

struct Emulator::Adapter {
  Adapter(const EmulatorKind& kind, const Board& board) : folder(board.folder) {
    CommandLine command = kind.program;
    require_tool(command[0]);
    command.push_back(join_path(source_folder(), text_of("embedded/emulators/", kind.adapter)));
    process = open_process(command);
    send(Message::kBoard, bytes_of(folder));
  }

  void send(Message kind, std::span<const uint8_t> body) const {
    convert::Bytes message = {static_cast<uint8_t>(kind)};
    append_word(message, static_cast<uint32_t>(body.size()));
    message.insert(message.end(), body.begin(), body.end());
    about("the emulator", [&] { process->write(message); });
  }

  std::string folder;
  std::unique_ptr<Channel> process;
  bool is_idle = false;
};

class Emulator::Port : public Channel {
 public:
  explicit Port(std::shared_ptr<Adapter> adapter) : adapter_(std::move(adapter)) { adapter_->is_idle = false; }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  // After a failure the image may be running or talking still, so its emulator is not used again.
  ~Port() override {
    if (std::uncaught_exceptions() != 0) return;
    try {
      adapter_->send(Message::kStop, {});
      adapter_->is_idle = true;
    } catch (const convert::Error&) {  // NOLINT(bugprone-empty-catch): nor is one that has gone
    }
  }

  void write(std::span<const uint8_t> bytes) override { adapter_->send(Message::kData, bytes); }
  size_t read(std::span<uint8_t> bytes, int timeout_ms) override { return adapter_->process->read(bytes, timeout_ms); }
  bool ended() const override { return adapter_->process->ended(); }

 private:
  std::shared_ptr<Adapter> adapter_;
};

std::vector<std::string> emulator_names() {
  std::vector<std::string> names;
  for (const EmulatorKind& kind : kKinds) names.emplace_back(kind.name);
  return names;
}

const EmulatorKind& emulator_of(const Board& board) {
  const auto* kind = std::ranges::find(kKinds, board.emulator, &EmulatorKind::name);
  if (kind == std::end(kKinds)) fail(board.name, " has no emulator: flash it, and give --port");
  return *kind;
}

std::unique_ptr<Channel> Emulator::start(const Image& image) {
  const Board& board = image.board();
  const EmulatorKind& kind = emulator_of(board);
  if (kind.adapter == nullptr) return start_qemu(image);
  if (!adapter_ || !adapter_->is_idle || adapter_->folder != board.folder) {
    adapter_ = std::make_shared<Adapter>(kind, board);
  }
  auto port = std::make_unique<Port>(adapter_);
  convert::Bytes body;
  append_word(body, static_cast<uint32_t>(board.flash.origin));
  const convert::Bytes binary = image.converted_to("binary");
  body.insert(body.end(), binary.begin(), binary.end());
  adapter_->send(Message::kImage, body);
  return port;
}

}  // namespace mote::firmware
