// The host interface on POSIX.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "firmware/host/files.h"
#include "firmware/host/host.h"
#include "firmware/host/messages.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
extern char** environ;
#endif

namespace mote::firmware {
namespace {

constexpr int kForever = -1;

class DescriptorChannel : public Channel {
 public:
  // `process` is the one at the other end, or 0 for a device.
  DescriptorChannel(int descriptor, pid_t process) : descriptor_(descriptor), process_(process) {}
  DescriptorChannel(const DescriptorChannel&) = delete;
  DescriptorChannel& operator=(const DescriptorChannel&) = delete;

  ~DescriptorChannel() override {
    close(descriptor_);
    if (process_ == 0) return;
    kill(process_, SIGKILL);
    wait_for_exit();
  }

  void write(std::span<const uint8_t> bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = process_ != 0 ? send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL)
                                          : ::write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) fail("the other end has gone: ", std::strerror(errno));
      if (count > 0) bytes = bytes.subspan(static_cast<size_t>(count));
    }
  }

  size_t read(std::span<uint8_t> bytes, int timeout_ms) override {
    pollfd waiting = {.fd = descriptor_, .events = POLLIN};
    if (ended_ || bytes.empty() || poll(&waiting, 1, timeout_ms) <= 0) return 0;
    const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
    ended_ = count == 0 || (count < 0 && errno != EINTR);
    return count > 0 ? static_cast<size_t>(count) : 0;
  }

  bool ended() const override { return ended_; }

  int wait_for_exit() {
    constexpr int kKilledBySignal = 128;
    int status = 0;
    waitpid(std::exchange(process_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : kKilledBySignal + WTERMSIG(status);
  }

 private:
  int descriptor_;
  pid_t process_;
  bool ended_ = false;
};

// One socket pair carries both directions, and lets a write to a dead process fail without a signal.
std::unique_ptr<DescriptorChannel> start(const CommandLine& command, bool interactive) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) fail("cannot run ", command[0], ": ", std::strerror(errno));
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], interactive ? STDIN_FILENO : STDERR_FILENO);
  if (!interactive) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  CommandLine words = command;
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  pid_t process = 0;
  const int error = posix_spawnp(&process, command[0].c_str(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error == 0) return std::make_unique<DescriptorChannel>(ends[0], process);
  close(ends[0]);
  fail("cannot run ", command[0], ": ", error == ENOENT ? "it is not installed, or not on PATH" : std::strerror(error));
}

speed_t speed_of(int baud) {
  constexpr std::pair<int, speed_t> kSpeeds[] = {{1200, B1200},   {9600, B9600},     {19200, B19200},  {38400, B38400},
                                                 {57600, B57600}, {115200, B115200}, {230400, B230400}};
  for (const auto& [rate, speed] : kSpeeds) {
    if (rate == baud) return speed;
  }
  fail(baud, " baud is not a standard rate from 1200 to 230400");
}

std::string executable_path() {
#ifdef __APPLE__
  char path[4096];
  uint32_t size = sizeof path;
  _NSGetExecutablePath(path, &size);
  return real_path(path);
#else
  return real_path("/proc/self/exe");
#endif
}

}  // namespace

ProcessResult run_process(const CommandLine& command) {
  const auto process = start(command, false);
  std::string output;
  uint8_t buffer[4096];
  while (!process->ended()) output.append(buffer, buffer + process->read(buffer, kForever));
  return {process->wait_for_exit(), output};
}

std::unique_ptr<Channel> open_process(const CommandLine& command) { return start(command, true); }

std::unique_ptr<Channel> open_serial_port(const std::string& path, int baud) {
  const speed_t speed = speed_of(baud);
  // Without O_NONBLOCK, opening would wait for a modem's carrier.
  const int descriptor = open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) fail("cannot open ", path, ": ", std::strerror(errno));
  auto channel = std::make_unique<DescriptorChannel>(descriptor, 0);
  termios settings = {};
  if (tcgetattr(descriptor, &settings) != 0) fail(path, " is not a serial port");
  cfmakeraw(&settings);
  cfsetspeed(&settings, speed);
  settings.c_cflag = (settings.c_cflag | CLOCAL | CREAD | HUPCL) & ~tcflag_t{CSTOPB | CRTSCTS};
  if (tcsetattr(descriptor, TCSANOW, &settings) != 0) fail("cannot set up ", path, ": ", std::strerror(errno));
  fcntl(descriptor, F_SETFL, 0);
  return channel;
}

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) != 0; }

std::string source_folder() {
  const std::string here = folder_of(executable_path());
  for (const char* candidate : {"../share/mote", "..", "../.."}) {
    const std::string folder = join_path(here, candidate);
    if (is_folder(join_path(folder, "runtime")) && is_folder(join_path(folder, "embedded"))) return real_path(folder);
  }
  fail("cannot find mote's sources from ", here, ": run the command from its checkout, or install it with CMake");
}

std::vector<uint8_t> inflate(std::span<const uint8_t> compressed, size_t size) {
  std::vector<uint8_t> bytes(size + 1);
  z_stream stream = {.next_in = const_cast<uint8_t*>(compressed.data()),
                     .avail_in = static_cast<uInt>(compressed.size()),
                     .next_out = bytes.data(),
                     .avail_out = static_cast<uInt>(bytes.size())};
  const bool whole = inflateInit2(&stream, -MAX_WBITS) == Z_OK && ::inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!whole || stream.total_out != size) fail("the compressed data is damaged");
  bytes.resize(size);
  return bytes;
}

}  // namespace mote::firmware
