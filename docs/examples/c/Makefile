# First: motenet export MODEL --format c --board microbit --name digits --out digits

CFLAGS = -mcpu=cortex-m0 -mthumb -Os -Wall -Wextra -Werror -Idigits
LDFLAGS = -nostartfiles --specs=nano.specs -Wl,--gc-sections

firmware.elf: main.c start.c digits/libdigits.a
	arm-none-eabi-gcc $(CFLAGS) $(LDFLAGS) -Tmicrobit.ld -Tdigits/digits.ld $^ -o $@

# Ctrl-A, then X, ends QEMU.
.PHONY: run
run: firmware.elf
	qemu-system-arm -M microbit -nographic -kernel $<
