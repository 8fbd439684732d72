// The first 256 bytes of flash. The boot ROM copies them to RAM, checks the CRC that the command puts at their end,
// and runs them. They make the flash readable as memory, through the 16 KiB cache that is on from reset: four bits at
// a time, at half the processor's clock, with no command before each address. Then they start the image.
//
// What the ROM does: bootrom_main.c in Raspberry Pi's pico-bootrom. The flash's commands and timing: boot2_w25q080.S
// in the Pico SDK.
#pragma once

asm(R"(
  .pushsection .boot, "ax"
  .syntax unified
  .thumb

  .equ kPads, 0x40020000
  .equ kController, 0x18000000
  .equ kFormat, 0x00
  .equ kCount, 0x04
  .equ kEnable, 0x08
  .equ kDivider, 0x14
  .equ kReceivedCount, 0x24
  .equ kStatus, 0x28
  .equ kData, 0x60
  @ These two are beyond the reach of a store from kController.
  .equ kSampleDelay, kController + 0xf0
  .equ kReadFormatAfterDelay, 4

  .equ kBytes, 7 << 16
  .equ kQuadWordReads, 2 << 21 | 31 << 16 | 3 << 8
  @ 24 bits of address and 8 of mode, and then 4 idle clocks.
  .equ kAddressAndWait, 8 << 2 | 4 << 11
  .equ kStayInRead, 0xa0
  .equ kWithCommand, kAddressAndWait | 2 << 8 | 1
  .equ kWithoutCommand, kAddressAndWait | kStayInRead << 24 | 2

  .macro put base, offset, value
    movs r0, #\value
    str r0, [\base, #\offset]
  .endm
  .macro put_word base, offset, value
    ldr r0, =\value
    str r0, [\base, #\offset]
  .endm
  .macro send byte
    put r4, kData, \byte
  .endm

  @ A fast 8 mA clock pin, and data pins without their Schmitt triggers.
  ldr r4, =kPads
  put r4, 0x04, 0x21
  put r4, 0x08, 0x50
  str r0, [r4, #0x0c]
  str r0, [r4, #0x10]
  str r0, [r4, #0x14]

  ldr r4, =kController
  ldr r5, =kSampleDelay
  put r4, kEnable, 0
  put r4, kDivider, 2
  put r5, 0, 1
  put_word r4, kFormat, kBytes
  put r4, kEnable, 1

  @ Bit 1 of the second status register allows four data lines. It is written only if it is clear, since that wears.
  send 0x35
  send 0
  bl .Lfinish
  lsrs r0, #2
  bcs .Lquad
  send 0x06
  bl .Lfinish
  send 0x01
  send 0
  send 2
  bl .Lfinish
.Lwriting:
  send 0x05
  send 0
  bl .Lfinish
  lsrs r0, #1
  bcs .Lwriting

  @ One read with its command, after which the flash expects addresses alone.
.Lquad:
  put r4, kEnable, 0
  str r0, [r4, #kCount]
  put_word r4, kFormat, kQuadWordReads
  put_word r5, kReadFormatAfterDelay, kWithCommand
  put r4, kEnable, 1
  send 0xeb
  send kStayInRead
  bl .Lfinish
  put r4, kEnable, 0
  put_word r5, kReadFormatAfterDelay, kWithoutCommand
  put r4, kEnable, 1

  ldr r0, =mote_flash_origin + 256
  ldr r1, =0xe000ed08
  str r0, [r1]
  ldm r0, {r0, r1}
  mov sp, r0
  bx r1

  @ Waits until all has been sent and the controller is idle. Returns in r0 the last of what came back.
.Lfinish:
  ldr r1, [r4, #kStatus]
  movs r2, #5
  ands r1, r2
  cmp r1, #4
  bne .Lfinish
  ldr r1, [r4, #kReceivedCount]
.Ldrain:
  ldr r0, [r4, #kData]
  subs r1, #1
  bgt .Ldrain
  bx lr

  .ltorg
  .org 252
  .word 0
  .popsection
)");
