"""Model-written lists of common words, as the tokeniser spells them: without accents.

They tell a sentence in another Latin-script language from names and slang, which a vocabulary
alone cannot: both are mostly unknown words. Words that are also English chat (ez, ty, pro) are
left out.
"""

_LISTS = {
    "en": """the and you that this with have not are for but they what your just like from about
        would there their will can who how why when all out get been were she his her him them our
        of to is it in on at be my we he if or so do no me a i was im its dont youre ok lol hi hello
        thanks thank please yes good see know think people because""",
    "es": """a no me el la los las un una unos de del al y en que por para con sin pero porque como
        cuando donde muy mas es son soy eres esta estas estoy estan este esto eso ese esa hay tiene
        tengo tienes hace hacer puede puedo quiero gusta yo tu te se le lo su sus mi mis nos ella
        ellos todo todos nada algo siempre nunca tambien ahora hoy manana aqui bien bueno buenos
        buenas dia dias noche hola gracias favor mucho mucha vamos voy ser fue si ya ni quien gente
        vida casa amigo amigos tiempo mejor""",
    "pt": """a as no do me o os um uma de da das dos em na nas e que por para pra com sem mas porque
        como quando onde muito mais nao sim sou esta estou isso esse essa tem tenho fazer pode quero
        eu voce voces vc ele ela eles meu minha seu sua tudo todos nada sempre nunca tambem agora
        hoje aqui bem bom boa dia noite obrigado obrigada vai vou foi ja ao gente""",
    "fr": """a on me le la les un une des du de au aux et ou en dans sur pour par avec sans mais que
        qui quoi ne pas est cest sont suis etre avoir jai ai je tu il elle nous vous ils mon ma mes
        ton votre notre ce cette ces ca tout tous tres bien aussi comme quand pourquoi fait faire
        peut veux bonjour merci oui beaucoup aujourdhui toujours jamais rien moi toi quil nest""",
    "de": """in an so was die der das den dem des ein eine einen einem und oder aber nicht kein
        keine ist sind bin bist habe haben wird werden kann ich du er sie es wir ihr mich mir dich
        dir sich mein meine dein mit von zu zum zur auf aus bei nach fur uber auch noch nur schon
        sehr wie wo wenn weil dass heute morgen immer hier gut guten danke bitte nein ja geht""",
    "it": """a i in no me il lo la gli le un una di del della da nel nella con su per e ed ma che
        chi piu sono sei siamo ho hai io tu lui lei noi voi mi ti si ci mio mia questo questa
        quello tutto tutti molto anche sempre mai oggi bene grazie ciao buongiorno perche quando
        cosa essere fare stai""",
    "nl": """in is of was we de het een en maar niet geen zijn ben heb heeft hebben wordt ik je jij
        hij ze wij jullie mijn jouw dat dit die deze van voor naar op aan uit bij ook nog wel heel
        veel wat waar hoe omdat als dan vandaag altijd goed bedankt gaat kan moet""",
    "sv": """i och og att at det den en ett et som ar er inte ikke jag jeg du han hon hun vi mig meg
        dig deg har hade kan ska skal vill vil pa av af til med fran fra men eller
        mycket meget veldig ocksa ogsa vad hvad hva hur hvordan idag tack takk hej""",
    "pl": """a i to do no nie sie jest sa jestem jestes byc na w z ze od po za dla przez ale czy
        jak co kto gdzie dlaczego bo ja ona mnie mi cie ten tego tym juz jeszcze tylko bardzo
        dzis dzisiaj dobrze dobry dzien dziekuje prosze moze mam masz wszystko""",
    "cs": """a to do se je jsem jsi jsou byl na v z ze od po za ale jak co kdo kde proc protoze
        ja mi ten uz jeste jen velmi dnes dobre dobry dekuji prosim neni mam take nebo""",
    "ro": """a in si sa se este sunt esti nu da de la cu pe pentru dar ca ce cine unde cum eu tu
        el ea noi voi un o mai foarte acest aceasta asta azi astazi bine buna multumesc fost""",
    "tr": """bir bu su o ve ile ama icin gibi kadar cok daha en ne neden nasil ben sen biz siz onlar
        beni seni bana sana benim senin var yok degil evet hayir mi mu da de ki her sey bugun simdi
        iyi guzel merhaba tesekkur ederim nasilsin olarak diye""",
    "id": """yang dan di ke dari untuk dengan pada ini itu ada tidak gak bukan saya aku kamu
        anda dia kami kita mereka apa siapa kenapa bagaimana sudah belum akan bisa mau juga saja aja
        lagi sangat banyak hari orang baik terima kasih selamat pagi karena tapi kalau yg""",
    "tl": """at ang ng mga sa na ay si ni ko mo ka ako ikaw siya kami tayo sila ito yan yung hindi
        oo wala naman lang pa po kasi pero kung para ano bakit talaga salamat ngayon""",
    "vi": """la va cua co khong toi ban anh em chung nguoi nay mot nhung cac duoc trong cho voi rat
        cung da dang se di lam gi sao hom xin chao cam qua nhieu biet muon thi""",
    "fi": """on ja ei se han mina sina me te he olen olet ovat oli ole etta mutta kun jos niin kuin
        tama mita miksi missa nyt vain myos hyva hyvaa kiitos paljon tanaan kanssa""",
    "hu": """a is az egy es hogy nem igen van vagy vagyok volt meg mar csak de azt en te mi
        nagyon jo koszonom szia miert mert hol mint minden most nincs kell lesz""",
    "sw": """na ya wa za kwa ni katika kama lakini mimi wewe yeye sisi hii huu sana leo habari
        asante karibu ndiyo hapana kuwa watu nini yako yangu rafiki""",
    "hi": """hai hain ho tha thi ka ki ke ko se mein aur nahi nahin kya kyun kaise tum aap hum yeh
        woh mera meri tera bhi bahut accha kar karo raha rahe kuch koi abhi yaar bhai""",
}

COMMON_WORDS = {language: tuple(words.split()) for language, words in _LISTS.items()}
