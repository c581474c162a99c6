#include "tracer/core/imports.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The first entry of that tag after `previous`, which may be NULL. */
static const ElfW(Dyn) *
    next_entry(const struct module *module, int64_t tag, const ElfW(Dyn) * previous)
{
    const ElfW(Dyn) *entry = previous ? previous + 1 : NULL;
    for (size_t i = 0; !entry && i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_DYNAMIC)
            entry = (const void *)(module->bias + module->segments[i].p_vaddr);
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag == tag ? entry : NULL;
}

static uint64_t value_of(const struct module *module, int64_t tag)
{
    const ElfW(Dyn) *entry = next_entry(module, tag, NULL);
    return entry ? entry->d_un.d_val : 0;
}

/* The loader adds the bias to these addresses only where the dynamic section is writable. */
static const void *table_of(const struct module *module, int64_t tag)
{
    uintptr_t address = value_of(module, tag);
    return (const void *)(address && address < module->bias ? address + module->bias : address);
}

bool imports_visit(const struct module *module, import_visitor *visit, void *context)
{
    static const int64_t tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB);
    for (size_t table = 0; symbols && names && table < 2; table++) {
        const ElfW(Rela) *relocations = table_of(module, tables[table][0]);
        size_t count = relocations ? value_of(module, tables[table][1]) / sizeof *relocations : 0;
        /* The first DT_RELACOUNT relocations are relative ones, which name no symbol. */
        for (size_t i = table ? 0 : value_of(module, DT_RELACOUNT); i < count; i++) {
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
            struct import import = {names + symbol->st_name,
                                    (void **)(module->bias + relocations[i].r_offset),
                                    ELF64_ST_BIND(symbol->st_info) == STB_WEAK, table == 1};
            if (symbol->st_name && visit(context, &import))
                return true;
        }
    }
    return false;
}

bool import_redirect(const struct module *module, const struct import *import, void *address)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE), slot = (uintptr_t)import->slot;
    bool is_data = false, is_protected = false;
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
        is_data |=
            segment->p_type == PT_LOAD && segment->p_flags & PF_W && slot >= start && slot < end;
        /* The loader makes the whole pages of this segment read-only when it is done. */
        is_protected |= segment->p_type == PT_GNU_RELRO &&
                        slot / page_bytes >= start / page_bytes &&
                        slot / page_bytes < end / page_bytes;
    }
    void *page = (void *)(slot / page_bytes * page_bytes);
    pthread_mutex_lock(&lock);
    bool writable =
        is_data && (!is_protected || mprotect(page, page_bytes, PROT_READ | PROT_WRITE) == 0);
    if (writable)
        __atomic_store_n(import->slot, address, __ATOMIC_RELAXED);
    if (writable && is_protected)
        mprotect(page, page_bytes, PROT_READ);
    pthread_mutex_unlock(&lock);
    return writable;
}

/* The loader fills the second word of the global offset table only for lazy binding. */
bool module_binds_lazily(const struct module *module)
{
    const uintptr_t *table = table_of(module, DT_PLTGOT);
    return table && value_of(module, DT_JMPREL) && table[1];
}

bool module_needs(const struct module *module, const struct module *other)
{
    const char *names = table_of(module, DT_STRTAB), *others_names = table_of(other, DT_STRTAB);
    uint64_t soname = value_of(other, DT_SONAME);
    for (const ElfW(Dyn) *entry = NULL; names && (entry = next_entry(module, DT_NEEDED, entry));) {
        const char *needed = names + entry->d_un.d_val;
        if (strcmp(path_name(needed), path_name(other->name)) == 0 ||
            (soname && strcmp(needed, others_names + soname) == 0))
            return true;
    }
    return false;
}
