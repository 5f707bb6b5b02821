"""The submission's published answers, and seeds that reach its rare paths."""

from collections.abc import Mapping

from ctlab.impls.model import KemAnswers

ANSWERS: Mapping[str, KemAnswers] = {
    answers.rsp_name: answers
    for answers in (
        KemAnswers(
            rsp_name="rollo-i-128",
            rsp_sha256="bddfcbb5e7e1e76d4486ffc9e8dd5fd52dc9a1083f4f28d939e8c128bc09cd23",
            checksum_small="93c2c78cef392a2533c046852f2d3a5167d5288950f922a7b54d2f10b3d7e8eb",
            checksum_big="ed12505d482045e2a44dbb1e5e304fdb24f05197f34806a5eb46a7305c6f1ac3",
            rare_seeds={
                "key-refill": bytes.fromhex(
                    "1a14f164705510e0ffa685e0dc55634c4534b6035ca076bf"
                    "7ecafa385ca922bd703d64c927f16d4b0fdaf213c24330c6"
                ),
                "error-refill": bytes.fromhex(
                    "bbf8b4b27f5704b66e0b2aa5d7ff26cabce4e7a4c65327d6"
                    "4232aaada5cd93289c2b0ff34ae423bb5a94aa0e32532ca9"
                ),
                "all-planted-in-y": bytes.fromhex(
                    "48c0986e1ccf1369d4a816b2ee780d5d1be0dac0d6485877"
                    "8e4e28404898460546403fb590d03b67e1fe2ef75787a2f1"
                ),
                "x-top-coefficient-zero": bytes.fromhex(
                    "be2f9dd4aee03a2d829d012993f62f91d21c15d20395defd"
                    "ce9ea75d25986bbefcb14dccd9ea1e7ff8a3b095250bceae"
                ),
                "extra-intersection": bytes.fromhex(
                    "54032c06127b7909b4411a84d4669d2fd1e99691dac9e3fe"
                    "1d48baa04413cb40375cf1aa50a8d1d73483e2f130629a44"
                ),
            },
        ),
        KemAnswers(
            rsp_name="rollo-i-192",
            rsp_sha256="fdb919ebc77a0f8b21bbc39a7883064ef0d0cefdfcd0891b3cdb4f6b0a59275d",
            checksum_small="4e20023c509112bc7757ea25233c247d3c758c32457ccc39a53904e8b062cac3",
            checksum_big="63925006ef452b966bbee58dd2fe370294ce0fd19164e58b081f7c09b373a7d7",
            rare_seeds={
                "key-refill": bytes.fromhex(
                    "adf107ef43c47d3ecf2b17bd6fea2d74eba192f69233d2b4"
                    "33a8048bf1bb50552c448a3a9d614548ef884135c9e84034"
                ),
                "error-refill": bytes.fromhex(
                    "0c7a0886e07ef6f80b1012fc9864454bda268782140ff70a"
                    "61b49471bf33d77a631d1efebdb8e6136c3a0821f9421d8f"
                ),
                "x-top-coefficient-zero": bytes.fromhex(
                    "4c906bdc3b51ae7ea66b802462dd8826c95a6da792738465"
                    "78fceb551ecae3cfeef30d2c0cc7e43b3b26505d3f3cbff7"
                ),
                "all-planted-in-y": bytes.fromhex(
                    "6caec4e093155001e040e5919d7e980b125ab73febfa5cf4"
                    "5ffe9479fcea6aa0c1c729141032d7d63615ad6aaa6639ae"
                ),
                "extra-intersection": bytes.fromhex(
                    "9ef853c3cb856cc111c7bf393b3a58bfbed2634a3e6516fb"
                    "78c9295d2d2912f7f6f14cc71d338b6ea9655b3f487d2e1a"
                ),
            },
        ),
        KemAnswers(
            rsp_name="rollo-i-256",
            rsp_sha256="0357ede428cc2447bc30e000a4fda9168ba66fc88f3a61eac64d9fcb132d81ef",
            checksum_small="c428ee81a77306729cd4a16f30ab71b4f39cc68932633186a30504aa3265b73d",
            checksum_big="6620cb3bcd604f9dbf8467a3abd16ec6fc0ec0f78fe7a3edcf6b67f8a3112c3d",
            rare_seeds={
                "key-refill": bytes.fromhex(
                    "f31cd732102904e35fb9e56d27a365d0674863e6a087c050"
                    "d2d2c1ede672348fc22680be6d3f5f75175656421d211f19"
                ),
                "error-refill": bytes.fromhex(
                    "c3b40b6cc6c48d67ebc1cfe47307ef123d0133de60e9b883"
                    "05eb95487b69ffc832581c33d3107b83b0429bd9dd7f61b2"
                ),
                "all-planted-in-y": bytes.fromhex(
                    "759140a7f68cce0763841591a0532d637240ef8777cdc043"
                    "c2d32db07de84548f0f3005276bbbcb9485021da750b630c"
                ),
                "x-top-coefficient-zero": bytes.fromhex(
                    "ec9e01f5691afa770ee77d2742398c2f54bbb08ecbd4fcf8"
                    "bb4979065316eba45ccc098031f4eaca1c5aa57777c23615"
                ),
            },
        ),
    )
}
