/* Follows a MEMORY block that names FLASH and RAM. Statics lie low, and the stack grows towards them. */
ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.start)) *(.text .text.*) } > FLASH
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(4); } > FLASH
    .data : ALIGN(4) { _data = .; *(.data .data.* .sdata .sdata.*) . = ALIGN(4); } > RAM AT > FLASH
    .bss (NOLOAD) : ALIGN(4) { _bss = .; *(.bss .bss.* .sbss .sbss.*) . = ALIGN(4); } > RAM
    _free_ram = ADDR(.bss) + SIZEOF(.bss);
    _stack_top = ORIGIN(RAM) + LENGTH(RAM);
    _data_in_flash = LOADADDR(.data);
    _free_flash = _data_in_flash + SIZEOF(.data);
    _flash_start = ORIGIN(FLASH);
    _flash_end = ORIGIN(FLASH) + LENGTH(FLASH);
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
