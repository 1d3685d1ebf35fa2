/* Two slots for retrained weights, which may arrive over any transport. After a power cut at any
 * moment, the old weights or the new are whole. The functions here return 0 on success. */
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
 * `flash` is copied. These four calls need up to 512 bytes more stack, and your callbacks' own. */
int32_t {{ name }}_slots_init(const {{ name }}_flash *flash);
/* Starts an update with a .mote file of this size, and drops any unfinished one. */
int32_t {{ name }}_update_begin(size_t size);
/* Stores its next bytes, of any number. The active weights keep working meanwhile. */
int32_t {{ name }}_update_write(const void *bytes, size_t size);
/* Checks the file as load does, and switches to it, now and after a restart. Unless they are NULL,
 * it first runs it on the tensor `input`, outside the arena, and requires the tensor `output`. */
int32_t {{ name }}_update_finish(const void *input, const void *output);

/* The same on your own memory. Zero it before its first use, and keep it with one handle. */
typedef struct { uint64_t block[32]; uintptr_t opaque[24]; } {{ name }}_slots;

int32_t {{ name }}_slots_init_with({{ name }}_handle *handle, {{ name }}_slots *slots, const {{ name }}_flash *flash);
int32_t {{ name }}_update_begin_with({{ name }}_slots *slots, size_t size);
int32_t {{ name }}_update_write_with({{ name }}_slots *slots, const void *bytes, size_t size);
int32_t {{ name }}_update_finish_with({{ name }}_handle *handle, {{ name }}_arena *arena, {{ name }}_slots *slots, const void *input, const void *output);
