// The addon's stand-in for a WebAssembly.Memory: 4 GiB of addresses, of which a growing start can be used.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstring>

namespace mote::node {

class Memory {
 public:
  static constexpr size_t kPage = 65536;
  static constexpr size_t kLimit = size_t{1} << 32;

  Memory() : base_(mmap(nullptr, kLimit, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {}
  ~Memory() {
    if (base_ != MAP_FAILED) munmap(base_, kLimit);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  bool grow(size_t pages) {
    if (base_ == MAP_FAILED || pages >= (kLimit - bytes_) / kPage) return false;
    if (mprotect(at(0) + bytes_, pages * kPage, PROT_READ | PROT_WRITE) != 0) return false;
    bytes_ += pages * kPage;
    return true;
  }

  size_t bytes() const { return bytes_; }
  uint8_t* at(uint32_t address) const { return static_cast<uint8_t*>(base_) + address; }

  // 0 for a place outside, such as null.
  uint32_t address_of(const void* place) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(place) - reinterpret_cast<uintptr_t>(base_);
    return offset < bytes_ ? static_cast<uint32_t>(offset) : 0;
  }

  // A text of the addon's own is copied to where wasm has its stack, and lasts for the next few dozen.
  uint32_t address_of_text(const char* text) {
    if (text == nullptr || address_of(text) != 0) return address_of(text);
    const uint32_t address = kTextBytes * (1 + texts_++ % kTexts);
    std::strncpy(reinterpret_cast<char*>(at(address)), text, kTextBytes - 1);
    return address;
  }

 private:
  static constexpr uint32_t kTextBytes = 128;
  static constexpr uint32_t kTexts = 64;

  void* base_;
  size_t bytes_ = 0;
  uint32_t texts_ = 0;
};

}  // namespace mote::node
