// An x86-64 program whose addresses no compiler can move, for samples that tests spell out. Link it at 0x10000.
#define FIXED __attribute__((naked, aligned(32)))

FIXED void start(void)
{
    __asm__("nop; nop; nop; nop\n"
            "call outer\n"    // 0x10004
            "nop; nop; nop\n" // 0x10009
            "jmp start");     // 0x1000c
}

FIXED void outer(void)
{
    __asm__("nop; nop; nop; nop\n"
            "call inner\n"         // 0x10024
            "nop; nop; nop\n"      // 0x10029
            "call *%rax\n"         // 0x1002c
            "nop; nop; nop; nop\n" // 0x1002e
            "ret");                // 0x10032
}

FIXED void inner(void)
{
    __asm__("0: .fill 8, 1, 0x90\n"
            "jne 0b\n"             // 0x10048
            "nop; nop; nop; nop\n" // 0x1004a
            "ret");                // 0x1004e
}
