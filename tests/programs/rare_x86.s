# Encodings that compilers seldom emit, and that a reader of lengths could get wrong.
	.text
	.globl	main
main:
	lock incl (%rax)
	xacquire lock addl $1, (%rax)
	.byte	0xf3, 0x89, 0x00			# xrelease mov
	.byte	0xf2, 0x87, 0x00			# xacquire xchg
	pause
	rep movsb
	movabsq	0x1122334455667788, %rax
	.byte	0x67, 0xa1, 1, 2, 3, 4			# mov from a 32-bit address
	movabsq	$0x1122334455667788, %r11
	movw	$0x1234, 8(%rsp,%rbx,2)
	testw	$0x1234, (,%rax,8)
	testb	$1, main(%rip)
	notl	(%r12)
	enter	$16, $0
	popq	(%rax)
	fldt	16(%rbp)
	movq	%cr3, %rax
	rdpkru
	serialize
	endbr64
	ud1l	2(%eax), %eax
	extrq	$1, $2, %xmm0
	pfadd	(%rax), %mm0
	vprotb	$1, %xmm1, %xmm2
	sha1rnds4 $1, (%rax), %xmm1
	crc32w	(%rax), %ecx
	vzeroupper
	vpshufd	$1, (%rax), %ymm1
	vblendvps %ymm1, (%rax), %ymm2, %ymm3
	kmovq	%k1, %rax
	vpternlogd $1, 64(%rax), %zmm1, %zmm2{%k1}
	vpsrlw	$3, %zmm17, %zmm18
	vaddph	4(%rax), %zmm1, %zmm2
	tileloadd (%rax,%rbx,4), %tmm1
	addq	$0x12345, %r17
	movabsq	$0x1122334455667788, %r18
	imulq	(%r19), %rax
	addw	$0x1234, %ax, %bx
	addl	$0x12345, (%r20), %ebx
	shldq	$3, %rax, %rbx, %rcx
	xbegin	1f
1:	loop	1b
	jrcxz	1b
	{disp32} jne 1b
	.byte	0x66, 0x66, 0x48			# As in a call for thread-local storage.
	call	main
	notrack jmp *(%rax)
	ljmp	*(%rax)
	lcall	*(%rax)
	callq	*%r21
	rep ret
	ret	$8
	iretq
	.section .note.GNU-stack, "", @progbits
