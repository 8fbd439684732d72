// The host interface under Node.js: each call goes to the object that host.mjs makes.
#include <emscripten.h>

#include <cstdlib>

#include "firmware/host/host.h"
#include "firmware/host/messages.h"

// clang-format off
// Calls host[method](number, bytes). The answer is in memory from malloc: bytes, or an error's message.
EM_JS(uint8_t*, call_host, (const char* method, int number, const void* data, size_t size, size_t* answer_size,
                            int* status), {
  let answer;
  try {
    answer = Module['host'][UTF8ToString(method)](number, HEAPU8.slice(data >>> 0, (data >>> 0) + size));
  } catch (error) {
    answer = {'status': -1, 'bytes': new TextEncoder().encode(error.message)};
  }
  const copy = _malloc(answer['bytes'].length + 1) >>> 0;
  if (copy) HEAPU8.set(answer['bytes'], copy);
  HEAPU32[answer_size >>> 2] = answer['bytes'].length;
  HEAP32[status >>> 2] = answer['status'];
  return copy;
})
EM_JS_DEPS(mote_host, "$UTF8ToString")
// clang-format on

namespace mote::firmware {
namespace {

struct Answer {
  int status = 0;
  std::string bytes;
};

Answer call(const char* method, int number, std::span<const uint8_t> bytes = {}) {
  Answer answer;
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&std::free)> copy(
      call_host(method, number, bytes.data(), bytes.size(), &size, &answer.status), std::free);
  if (!copy) throw std::bad_alloc();
  answer.bytes.assign(copy.get(), copy.get() + size);
  if (answer.status < 0) fail(answer.bytes);
  return answer;
}

// Words go across with a zero byte after each.
std::vector<uint8_t> encode(const CommandLine& words) {
  std::vector<uint8_t> bytes;
  for (const std::string& word : words) bytes.insert(bytes.end(), word.c_str(), word.c_str() + word.size() + 1);
  return bytes;
}

class NodeChannel : public Channel {
 public:
  explicit NodeChannel(int id) : id_(id) {}
  NodeChannel(const NodeChannel&) = delete;
  NodeChannel& operator=(const NodeChannel&) = delete;
  ~NodeChannel() override { call("close", id_); }

  void write(std::span<const uint8_t> bytes) override { call("write", id_, bytes); }

  size_t read(std::span<uint8_t> bytes, int timeout_ms) override {
    if (unread_.empty() && !ended_) {
      Answer answer = call("read", id_, encode({text_of(timeout_ms)}));
      unread_ = std::move(answer.bytes);
      ended_ = answer.status != 0;
    }
    const size_t count = unread_.copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
    unread_.erase(0, count);
    return count;
  }

  bool ended() const override { return ended_; }

 private:
  int id_;
  std::string unread_;
  bool ended_ = false;
};

}  // namespace

ProcessResult run_process(const CommandLine& command) {
  Answer answer = call("runProcess", 0, encode(command));
  return {answer.status, std::move(answer.bytes)};
}

std::unique_ptr<Channel> open_process(const CommandLine& command) {
  return std::make_unique<NodeChannel>(call("openProcess", 0, encode(command)).status);
}

std::unique_ptr<Channel> open_serial_port(const std::string& path, int baud) {
  return std::make_unique<NodeChannel>(call("openSerialPort", baud, encode({path})).status);
}

bool errors_go_to_terminal() { return call("isTerminal", 2).status != 0; }

std::string source_folder() { return call("sourceFolder", 0).bytes; }

std::vector<uint8_t> inflate(std::span<const uint8_t> compressed, size_t size) {
  const Answer answer = call("inflate", static_cast<int>(size), compressed);
  return {answer.bytes.begin(), answer.bytes.end()};
}

}  // namespace mote::firmware
