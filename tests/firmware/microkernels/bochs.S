// program.cpp's board under Bochs. The image takes the place of the BIOS, so the processor starts here after reset.

#define ROM 0xfff00000 /* Where Bochs maps the image. */
#define RAM 0x100000   /* Where bochs.ld links it. */
#define IMAGE_BYTES 0x100000
#define TABLES 0x1000   /* Two pages for the page tables. Bochs starts with zeros in RAM, here and in .bss. */
#define STACK 0x2000000 /* The end of the RAM that bochs.py asks for. */

  .section .reset, "ax"
  .code16
  .globl real_mode
real_mode:  // Only the image's last 64 KB are in reach, and this section is their last 256 bytes.
  lgdtl %cs:0xff00 + descriptors - real_mode
  mov $0x33, %eax  // Protection, a floating-point unit, and caches.
  mov %eax, %cr0
  ljmpl $8, $protected_mode + (ROM - RAM)

  .balign 8
descriptors:  // The null descriptor is never read, so it holds the table's own limit and address.
  .word 4 * 8 - 1
  .long descriptors + (ROM - RAM)
  .word 0
  .quad 0x00cf9b000000ffff, 0x00cf93000000ffff, 0x00af9b000000ffff  // 32-bit code, data, 64-bit code.

  .org 0xf0  // The reset vector.
  jmp real_mode
  .org 0x100

  .text
  .code32
protected_mode:
  mov $16, %eax
  mov %eax, %ds
  mov %eax, %es
  mov %eax, %ss
  mov $ROM, %esi  // .data must be writable, and compiled code expects addresses below 2 GB.
  mov $RAM, %edi
  mov $IMAGE_BYTES / 4, %ecx
  rep movsl

  movl $TABLES + 0x1003, TABLES  // Long mode needs paging: each gigabyte is one page that maps to itself.
  movl $0x83, TABLES + 0x1000
  movl $0xc0000083, TABLES + 0x1000 + 3 * 8  // The descriptors stay in ROM.
  mov $TABLES, %eax
  mov %eax, %cr3
  mov $0x40620, %eax  // OSXSAVE, OSXMMEXCPT, OSFXSR and PAE.
  mov %eax, %cr4
  mov $0xc0000080, %ecx  // EFER.LME
  mov $0x100, %eax
  xor %edx, %edx
  wrmsr
  mov $0x80000033, %eax
  mov %eax, %cr0
  ljmp $24, $long_mode

  .code64
long_mode:  // There are no handlers: any exception becomes a triple fault, which stops Bochs.
  mov $STACK, %esp
  mov $0xd, %eax  // XCR0 gets all that the model has of x87, SSE, AVX and AVX-512.
  xor %ecx, %ecx
  cpuid
  and $0xe7, %eax
  xor %ecx, %ecx
  xor %edx, %edx
  xsetbv
  call __cpu_indicator_init  // For __builtin_cpu_supports, since no constructors run.
  call check_microkernels
  mov $shutdown, %esi
  mov $8, %ecx
  mov $0x8900, %edx
  rep outsb
  hlt
shutdown:
  .ascii "Shutdown"

  .globl _ZN4mote5board10write_byteEh
_ZN4mote5board10write_byteEh:  // mote::board::write_byte
  mov %edi, %eax
  out %al, $0xe9
  ret
