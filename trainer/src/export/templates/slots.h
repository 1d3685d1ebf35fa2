/* Two slots for retrained weights, which may arrive over any transport. After a power cut at any
 * moment, the old weights or the new are whole. On flash with error correction (ECC), a start finds
 * them safely only through slots_init_ecc. The functions here return 0 on success. */
typedef struct {
    const void *start; /* memory-mapped flash, on a page, that the firmware keeps out of */
    size_t size;       /* each half is a slot: the file, and 16 bytes or one write_size */
    size_t erase_size; /* a page */
    size_t write_size; /* a power of two, up to 256 */
    /* Erases one page, to ones or to zeros. */
    int32_t (*erase)(void *context, uintptr_t address);
    /* Writes whole units of write_size to erased flash. Both must leave no stale cache behind. */
    int32_t (*write)(void *context, uintptr_t address, const void *bytes, size_t size);
    /* May be NULL. Sees the new file before it is parsed or run: check its signature here. The
     * file's own CRC catches accidents, and does not authenticate. */
    int32_t (*approve)(void *context, const void *model, size_t size);
    void *context;
} {{ name }}_flash;

/* Instead of init: activates the newest whole weights in the slots, or else the built-in ones.
 * `flash` is copied. The calls here need up to 640 bytes more stack, and your callbacks' own. */
int32_t {{ name }}_slots_init(const {{ name }}_flash *flash);
/* Starts an update with a .mote file of this size, and drops any unfinished one. */
int32_t {{ name }}_update_begin(size_t size);
/* Stores its next bytes, of any number. The active weights keep working meanwhile. */
int32_t {{ name }}_update_write(const void *bytes, size_t size);
/* Checks the file as load does, and switches to it, now and after a restart. Unless they are NULL,
 * it first runs it on the tensor `input`, outside the arena, and requires the tensor `output`. */
int32_t {{ name }}_update_finish(const void *input, const void *output);

/* Flash with ECC, as in many STM32s, faults on a plain read of a word that a power cut tore. So
 * slots_init may then fault at every start, as may load on weights whose writing was cut short.
 * This copies up to 32 bytes, of any alignment, and returns an error where that would fault. */
typedef int32_t {{ name }}_flash_read(void *context, uintptr_t address, void *bytes, size_t size);
/* Instead of slots_init: reads nothing as memory until `read` has shown it to be whole. */
int32_t {{ name }}_slots_init_ecc(const {{ name }}_flash *flash, {{ name }}_flash_read *read);
/* Empties both slots without reading them, for a fault handler that then resets, or after several
 * failed starts. No weights are active afterwards, and the next start has the built-in ones. */
int32_t {{ name }}_slots_erase(const {{ name }}_flash *flash);

/* The same on your own memory. Zero it before its first use, and keep it with one handle. */
typedef struct { uint64_t block[32]; uintptr_t opaque[24]; } {{ name }}_slots;

int32_t {{ name }}_slots_init_with({{ name }}_handle *handle, {{ name }}_slots *slots, const {{ name }}_flash *flash);
int32_t {{ name }}_slots_init_ecc_with({{ name }}_handle *handle, {{ name }}_slots *slots, const {{ name }}_flash *flash, {{ name }}_flash_read *read);
int32_t {{ name }}_slots_erase_with({{ name }}_handle *handle, {{ name }}_slots *slots, const {{ name }}_flash *flash);
int32_t {{ name }}_update_begin_with({{ name }}_slots *slots, size_t size);
int32_t {{ name }}_update_write_with({{ name }}_slots *slots, const void *bytes, size_t size);
int32_t {{ name }}_update_finish_with({{ name }}_handle *handle, {{ name }}_arena *arena, {{ name }}_slots *slots, const void *input, const void *output);
