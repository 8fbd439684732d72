/* A flat ROM of 1 MB with the reset vector at its end. bochs.S copies it to the addresses given here. */
OUTPUT_FORMAT(binary)
ENTRY(real_mode)
SECTIONS {
  .image 0x100000 : { *(.text* .rodata* .data* .got*) }
  .reset 0x200000 - 0x100 : { KEEP(*(.reset)) }
  .bss : { *(.bss*) }
  /DISCARD/ : { *(.eh_frame* .init_array* .note*) }
}
