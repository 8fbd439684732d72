// The RP2040's USB controller as a CDC-ACM serial port, which needs no driver on the host. It is polled, so no
// interrupt disturbs a count of cycles.
//
// The controller's start and its buffers: usb/device/dev_lowlevel in Raspberry Pi's pico-examples, and usb_dpram.h in
// the Pico SDK. The vendor and product numbers are those of the SDK's own serial port.
#pragma once

#include "embedded/board.h"

namespace mote::board {

class UsbSerial {
 public:
  static void connect() {
    constexpr uint32_t kToPins = 1U << 0 | 1U << 3, kAssumePower = 3U << 2, kReportControl = 1U << 29,
                       kPullUp = 1U << 16;
    for (uintptr_t at = 0; at < kControlBuffer; at += 4) device_register(kMemory + at) = 0;
    device_register(kRegisters + 0x74) = kToPins;
    device_register(kRegisters + 0x78) = kAssumePower;
    device_register(kRegisters + 0x40) = 1;
    device_register(kRegisters + 0x4c) = kReportControl | kPullUp;
  }

  uint8_t read() {
    for (; read_count_ == received_count_; poll()) {
      if (!configured_) continue;
      // A host ends a transfer at a short packet, so a full one needs another after it.
      if ((written_count_ != 0 || sent_full_packet_) && !sending_) send();
      if (!receiving_) hand_over(kDataOut, kPacketBytes);
      receiving_ = true;
    }
    return byte_at(kOutBuffer + read_count_++);
  }

  void write(uint8_t byte) {
    while (sending_ || !configured_) poll();
    byte_at(kInBuffer + written_count_++) = byte;
    if (written_count_ == kPacketBytes) send();
  }

 private:
  static constexpr uintptr_t kMemory = 0x50100000, kRegisters = 0x50110000;
  static constexpr uintptr_t kAddress = kRegisters, kStatus = kRegisters + 0x50, kBuffersDone = kRegisters + 0x58,
                             kAllowStall = kRegisters + 0x68;
  static constexpr uint32_t kPacketBytes = 64;
  // Places in the controller's memory.
  static constexpr uintptr_t kControlBuffer = 0x100, kNoticeBuffer = 0x180, kInBuffer = 0x1c0, kOutBuffer = 0x200;
  // The controller numbers pipes as twice the endpoint, plus one for the way from the host.
  enum Pipe : uint32_t { kControlIn, kControlOut, kNoticeIn, kDataIn = 4, kDataOut };

  // clang-format off
  static constexpr uint8_t kDevice[] = {
      18, 1, 0x00, 0x02, 2, 0, 0, kPacketBytes, 0x8a, 0x2e, 0x0a, 0x00, 0x00, 0x01, 0, 1, 0, 1};
  static constexpr uint8_t kConfiguration[] = {
      9, 2, 67, 0, 2, 1, 0, 0x80, 50,
      // The interface for control, its four class descriptors, and an endpoint for notices, of which none is sent.
      9, 4, 0, 0, 1, 2, 2, 0, 0,
      5, 0x24, 0, 0x10, 0x01,
      5, 0x24, 1, 0, 1,
      4, 0x24, 2, 2,
      5, 0x24, 6, 0, 1,
      7, 5, 0x81, 3, 8, 0, 255,
      // The interface for data, and its two bulk endpoints.
      9, 4, 1, 0, 2, 10, 0, 0, 0,
      7, 5, 0x02, 2, kPacketBytes, 0, 0,
      7, 5, 0x82, 2, kPacketBytes, 0, 0};
  // clang-format on
  static_assert(sizeof kConfiguration == kConfiguration[2]);
  static constexpr uint8_t kLanguages[] = {4, 3, 0x09, 0x04};
  static constexpr uint8_t kProduct[] = {10, 3, 'm', 0, 'o', 0, 't', 0, 'e', 0};
  static constexpr uint8_t kLineCoding[] = {0x00, 0xc2, 0x01, 0x00, 0, 0, 8};
  static constexpr uint8_t kNoStatus[] = {0, 0};

  static volatile uint8_t& byte_at(uintptr_t place) { return reinterpret_cast<volatile uint8_t*>(kMemory)[place]; }
  static volatile uint32_t& buffer_control(Pipe pipe) { return device_register(kMemory + 0x80 + 4 * pipe); }

  // Gives the controller a packet to send, or room for one to come.
  void hand_over(Pipe pipe, uint32_t bytes) {
    constexpr uint32_t kAvailable = 1U << 10, kOddPacket = 1U << 13, kFull = 1U << 15;
    const uint32_t control = bytes | (pipe % 2 == 0 ? kFull : 0) | ((odd_pipes_ >> pipe & 1) != 0 ? kOddPacket : 0);
    odd_pipes_ ^= 1U << pipe;
    buffer_control(pipe) = control;
    // The controller's clock is slower, and it must see the rest before it sees kAvailable.
    asm volatile(".rept 12\n nop\n .endr");
    buffer_control(pipe) = control | kAvailable;
  }

  void send() {
    hand_over(kDataIn, written_count_);
    sent_full_packet_ = written_count_ == kPacketBytes;
    written_count_ = 0;
    sending_ = true;
  }

  // Takes back what the controller holds of a pipe for data, and starts it again with an even packet.
  void restart(Pipe pipe) {
    buffer_control(pipe) = 0;
    odd_pipes_ &= ~(1U << pipe);
    (pipe == kDataIn ? sending_ : receiving_) = false;
  }

  void configure(bool configured) {
    constexpr uint32_t kEnabled = 1U << 31 | 1U << 29, kBulk = 2U << 26, kInterrupt = 3U << 26;
    restart(kDataIn);
    restart(kDataOut);
    device_register(kMemory + 4 * kNoticeIn) = kEnabled | kInterrupt | kNoticeBuffer;
    device_register(kMemory + 4 * kDataIn) = kEnabled | kBulk | kInBuffer;
    device_register(kMemory + 4 * kDataOut) = kEnabled | kBulk | kOutBuffer;
    configured_ = configured;
  }

  // No reply is a whole number of packets, so none needs an empty one at its end.
  void continue_reply() {
    const uint32_t count = reply_left_ < kPacketBytes ? reply_left_ : kPacketBytes;
    for (uint32_t i = 0; i < count; ++i) byte_at(kControlBuffer + i) = *reply_++;
    reply_left_ -= count;
    hand_over(kControlIn, count);
  }

  void reply(const uint8_t* bytes, uint32_t count, uint32_t wanted) {
    reply_ = bytes;
    reply_left_ = count < wanted ? count : wanted;
    continue_reply();
    // For the host's acknowledgement, which may come before the reply's end.
    hand_over(kControlOut, 0);
  }

  void acknowledge() { hand_over(kControlIn, 0); }

  static void refuse() {
    constexpr uint32_t kStall = 1U << 11;
    device_register(kAllowStall) = 1U << kControlIn | 1U << kControlOut;
    buffer_control(kControlIn) = kStall;
    buffer_control(kControlOut) = kStall;
  }

  void describe(uint32_t kind_and_index, uint32_t wanted) {
    if (kind_and_index == 0x100) return reply(kDevice, sizeof kDevice, wanted);
    if (kind_and_index == 0x200) return reply(kConfiguration, sizeof kConfiguration, wanted);
    if (kind_and_index == 0x300) return reply(kLanguages, sizeof kLanguages, wanted);
    if (kind_and_index == 0x301) return reply(kProduct, sizeof kProduct, wanted);
    refuse();
  }

  void answer_request() {
    // A request's number, and then its direction, class and recipient.
    enum : uint32_t {
      kDeviceStatus = 0x0080,
      kInterfaceStatus = 0x0081,
      kEndpointStatus = 0x0082,
      kClearHalt = 0x0102,
      kSetAddress = 0x0500,
      kGetDescriptor = 0x0680,
      kGetConfiguration = 0x0880,
      kSetConfiguration = 0x0900,
      kSetLineCoding = 0x2021,
      kGetLineCoding = 0x21a1,
      kSetControlLines = 0x2221,
    };
    const uint32_t first = device_register(kMemory), second = device_register(kMemory + 4);
    const uint32_t value = first >> 16, index = second & 0xffff, length = second >> 16;
    buffer_control(kControlIn) = 0;
    buffer_control(kControlOut) = 0;
    odd_pipes_ |= 1U << kControlIn | 1U << kControlOut;
    reply_left_ = 0;
    awaits_setting_ = false;
    switch (first & 0xffff) {
      case kGetDescriptor:
        return describe(value, length);
      case kDeviceStatus:
      case kInterfaceStatus:
      case kEndpointStatus:
        return reply(kNoStatus, sizeof kNoStatus, length);
      case kGetConfiguration:
        return reply(configured_ ? &kConfiguration[5] : kNoStatus, 1, length);
      case kGetLineCoding:
        return reply(kLineCoding, sizeof kLineCoding, length);
      case kSetLineCoding:
        awaits_setting_ = true;
        return hand_over(kControlOut, kPacketBytes);
      case kSetAddress:
        address_ = value;
        return acknowledge();
      case kSetConfiguration:
        configure(value != 0);
        return acknowledge();
      case kClearHalt:
        if (index % 16 == 2) restart(index == 2 ? kDataOut : kDataIn);
        return acknowledge();
      case kSetControlLines:
        return acknowledge();
      default:
        return refuse();
    }
  }

  void poll() {
    constexpr uint32_t kHasRequest = 1U << 17, kWasReset = 1U << 19, kLength = 0x3ff;
    // The status is read first, so that what ended before a request is never taken for a part of it.
    const uint32_t status = device_register(kStatus);
    const uint32_t done = device_register(kBuffersDone);
    if (done != 0) device_register(kBuffersDone) = done;
    if ((done >> kControlIn & 1) != 0) {
      // A new address holds only once it has been acknowledged from the old one.
      device_register(kAddress) = address_;
      if (reply_left_ != 0) continue_reply();
    }
    if ((done >> kControlOut & 1) != 0 && awaits_setting_) acknowledge();
    if ((done >> kDataIn & 1) != 0) sending_ = false;
    if ((done >> kDataOut & 1) != 0) {
      received_count_ = buffer_control(kDataOut) & kLength;
      read_count_ = 0;
      receiving_ = false;
    }
    if ((status & kWasReset) != 0) {
      device_register(kStatus) = kWasReset;
      device_register(kAddress) = address_ = 0;
      configure(false);
    }
    if ((status & kHasRequest) != 0) {
      device_register(kStatus) = kHasRequest;
      answer_request();
    }
  }

  const uint8_t* reply_ = nullptr;
  uint32_t reply_left_ = 0;
  uint32_t address_ = 0;
  // A bit for each pipe whose next packet is DATA1.
  uint32_t odd_pipes_ = 0;
  uint32_t received_count_ = 0;
  uint32_t read_count_ = 0;
  uint32_t written_count_ = 0;
  bool configured_ = false;
  bool awaits_setting_ = false;
  // Whether the controller holds the buffer.
  bool sending_ = false;
  bool receiving_ = false;
  bool sent_full_packet_ = false;
};

}  // namespace mote::board
