// Every kind of branch, among instructions from extensions that a disassembler may not know.
	.arch	armv9.3-a+sve2+rcpc+hbc
	.text
	.globl	main
main:
	paciasp
	ldadd	w0, w1, [x2]
	ldapr	x0, [x1]
	whilelo	p0.s, x0, x1
	bti	c
	cbz	x0, main
	tbnz	w1, #3, 1f
	b.ne	main
	bc.eq	1f
	bl	main
1:	blr	x3
	blraa	x3, x4
	blrabz	x3
	br	x3
	braa	x3, x4
	brabz	x3
	b	1b
	svc	#0
	retaa
	retab
	eret
	ret
	.section .note.GNU-stack, "", @progbits
