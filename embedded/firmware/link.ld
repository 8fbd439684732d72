/* For every board. The command defines mote_flash_origin, mote_ram_origin, mote_ram_end and mote_stack_bytes, and
   compares the ends with the board's sizes itself, so that it can say how much a model that does not fit needs. */
PHDRS {
  code PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
}

SECTIONS {
  .text mote_flash_origin : {
    /* What a boot ROM expects before the vector table. */
    KEEP(*(.boot))
    KEEP(*(.start))
    *(.text .text.*)
    . = ALIGN(16);
    mote_model_begin = .;
    *(.rodata.mote_model*)
    mote_model_end = .;
    *(.rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
  } :code

  /* The stack is lowest, so that overflowing it faults rather than spoiling a tensor. */
  mote_stack_begin = mote_ram_origin;
  mote_stack_end = mote_stack_begin + mote_stack_bytes;

  .data mote_stack_end : AT(ADDR(.text) + SIZEOF(.text)) {
    mote_data_begin = .;
    *(.data .data.* .sdata .sdata.*)
    . = ALIGN(4);
    mote_data_end = .;
  } :data
  mote_data_image = LOADADDR(.data);
  mote_flash_end = mote_data_image + SIZEOF(.data);

  .bss (NOLOAD) : {
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(16);
    mote_arena_begin = .;
  } :NONE

  /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
