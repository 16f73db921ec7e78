"""Each row is a text with the expected findings between « and »."""

import random
from collections.abc import Callable

import pytest

from spansieve.redact.chinese import find_addresses, find_names

Finder = Callable[[str], list[tuple[int, int]]]

NAMES = [
    "«王伟»",
    "«欧阳娜娜»",
    "我叫«李明»,想查一下订单",
    "我叫«高峰»,«高峰»是我的真名",
    "我姓«王»",
    "收件人:«陈梓涵»,电话\ufffc",
    "联系人«司马文静»13800138000",
    "你好,我是«赵晓雯»,快递还没到",
    "帮我查一下«周秀梅»的余额",
    "由«王丽丽»负责",
    "给«王敏»发一封邮件",
    "«张伟»明天请假",
    "«老王»和«小李»都在",
    "«王先生»您好,«李经理»稍后回电",
    "«刘建国»先生已签收",
    "参会人员:«张三»、«李四»、«孙悦»、«黄志强»",
    '["«林志豪»", "«何佳怡»"]',
    "請聯絡«陳怡君»小姐或«張家豪»",
    "«约翰·史密斯»来过",
    "«约翰·F·肯尼迪»说",
    "这是«玛格丽特»写的",
    "«伊丽莎白二世»去世",
    "«山田太郎»和«佐藤健»来了",
    "«田中先生»在吗",
    "«朴智妍»和«金敏俊»",
    "«王芳»\0«李娜»\ufffc«刘洋»",
    "😀«王小明»😀",
    "很高兴为您服务",
    "这个方法会张开一个窗口,马上返回",
    "您的余额不足,任务周末执行",
    "程序打不开这个文件",
    "高峰期的订单金额不对",
    "联系人列表为空,姓名字段必填",
    "我是高级会员,他叫我明天再来",
    "谢谢,拜托了",
    "一张发票和三张图",
    "小米手机、华为平板和特斯拉充电桩",
    "高并发下拉取镜像会卡顿",
    "用卡尔曼滤波和傅里叶变换",
    "从洛杉矶飞到沈阳",
    "許可權不足,請更新軟體",
    "首页·订单·设置",
    "余额",
    "café",
    "",
]

ADDRESSES = [
    "«北京市海淀区中关村大街27号»",
    "请寄到«上海市浦东新区张江路88弄12号301室»,谢谢",
    "收货地址:«广东省深圳市南山区科技南路18号阳光花园3栋2单元1502»",
    "地址是«浙江省 杭州市 西湖区 文三路 90号»。",
    "公司搬去了«成都武侯区天府大道北段1700号环球中心E2座12层»办公",
    "我住在«建国路88号»附近",
    "快递员说找不到«幸福小区5号楼302»",
    "我家在«碧桂园3栋1201室»",
    "送到«8号楼2单元501»就行",
    "«江苏省南京市鼓楼区德和路十八号»",
    "张伟 \ufffc «武汉市洪山区珞喻路1037号»",
    "老家是«河南省周口市太康县马头镇李庄村三组»的",
    "«四川省凉山彝族自治州西昌市安宁镇和平村12号»",
    "他在«杭州市西湖区文三路»上班",
    "地址:«翠湖花园»",
    "«臺北市大安區忠孝東路四段216巷27弄3號5樓之2»",
    "«香港九龍尖沙咀彌敦道132號美麗華大廈12樓A室»",
    "«新界沙田禾輋邨3座1208室»",
    '{"to": "«重庆市渝中区解放碑街道民族路188号»", "n": 1}',
    "«人民路1号»和«解放路2号»",
    "我在北京市朝阳区",
    "广东省深圳市",
    "上海市民都知道这条路",
    "北京市的道路很堵",
    "我知道3号要发货",
    "链路2号和通道1号都断了",
    "坐地铁到中山路1号线换乘",
    "第3单元12页",
    "IP地址用于路由选择",
    "地址栏显示全部路径",
    "空调得弄一弄",
    "这个城市有一座桥",
    "",
]


def remark(finder: Finder, marked: str) -> str:
    text = marked.replace("«", "").replace("»", "")
    for start, end in reversed(finder(text)):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    return text


@pytest.mark.parametrize("marked", NAMES)
def test_names(marked: str) -> None:
    assert remark(find_names, marked) == marked


@pytest.mark.parametrize("marked", ADDRESSES)
def test_addresses(marked: str) -> None:
    assert remark(find_addresses, marked) == marked


def test_names_in_a_long_text() -> None:
    text = ("-" * 990 + "联系人:王小明。") * 150
    assert [text[start:end] for start, end in find_names(text)] == ["王小明"] * 150


@pytest.mark.parametrize("finder", [find_names, find_addresses])
def test_ranges_are_ordered_and_hold_no_barrier(finder: Finder) -> None:
    rng = random.Random(0)
    rows = [row.replace("«", "").replace("»", "") for row in NAMES + ADDRESSES]
    for _ in range(1000):
        chars = list("".join(rng.sample(rows, 3)))
        for barrier in '"\0\ufffc·\ud800':
            chars.insert(rng.randint(0, len(chars)), barrier)
        text, previous = "".join(chars), 0
        for start, end in finder(text):
            assert previous <= start < end <= len(text)
            assert not set(text[start:end]) & set('"\0\ufffc')
            previous = end
